# The OpenAPI document, built into the binary.
API_OBJECTS += $(BUILD)/openapi_text.o

$(BUILD)/openapi_text.c: api/openapi.json
	@mkdir -p $(@D)
	@echo "EMBED $<"
	@{ echo 'const unsigned char OPENAPI_TEXT[] = {'; od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; echo '0};'; } >$@.new
	@mv $@.new $@

$(BUILD)/openapi_text.o: $(BUILD)/openapi_text.c
	@$(CCACHE) $(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@
