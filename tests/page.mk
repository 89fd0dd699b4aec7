# The web page needs no build step. Only its checks need Node.js, and the tools pinned in tests/page.
PAGE_TOOLS := tests/page/node_modules/.bin
PAGE_PRETTIER = $(PAGE_TOOLS)/prettier --print-width 120 --log-level warn 'server/web/*.{js,css,html}' 'tests/page/*.js'
PAGE_INSTALLED := tests/page/node_modules/.package-lock.json

$(PAGE_INSTALLED): tests/page/package-lock.json
	npm ci --prefix tests/page --no-audit --no-fund

.PHONY: page-check page-format page-test page-screenshot page-speed
page-check: $(PAGE_INSTALLED)
	$(PAGE_TOOLS)/tsc --project tests/page/tsconfig.json
	$(PAGE_PRETTIER) --check

page-format: $(PAGE_INSTALLED)
	$(PAGE_PRETTIER) --write

# CHROMIUM=path names the browser, if `chromium` is not on PATH.
page-test: $(BUILD)/shardd $(PAGE_INSTALLED)
	SHARDD=$< node --test $(if $(ONLY),--test-name-pattern='$(ONLY)') tests/page/*.test.js

page-screenshot: $(BUILD)/shardd $(PAGE_INSTALLED)
	SHARDD=$< node tests/page/screenshot.js $(BUILD)/page.png
	pngquant --force --strip --output docs/page.png $(BUILD)/page.png

page-speed: $(BUILD)/shardd $(PAGE_INSTALLED)
	SHARDD=$< node tests/page/speed.js '$(MODULE)'
