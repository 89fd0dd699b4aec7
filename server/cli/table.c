#include "server/cli/table.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// One long cell pushes its own line out, and does not widen all the others.
enum { MAX_ALIGNED_WIDTH = 72 };

void print_text(FILE *stream, const json_t *string) {
    const unsigned char *text = (const unsigned char *)json_string_value(string);
    for (; text && *text; text++) {
        bool is_high_control = text[0] == 0xC2 && text[1] < 0xA0;
        text += is_high_control;
        if (is_high_control || *text < ' ' || *text == 0x7F)
            fprintf(stream, "\\x%02x", *text);
        else
            fputc(*text, stream);
    }
}

static size_t count_characters(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

// Returns all cells in a row-major run of strings, headings first. NULL on lack of memory.
static char *render_cells(const Column *columns, const json_t *rows, size_t row_count) {
    char *cells = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&cells, &size);
    if (!stream)
        return NULL;
    for (const Column *column = columns; column->heading; column++)
        fprintf(stream, "%s%c", column->heading, 0);
    for (size_t row = 0; row < row_count; row++) {
        for (const Column *column = columns; column->heading; column++) {
            column->print(stream, json_array_get(rows, row), column->key);
            fputc(0, stream);
        }
    }
    bool is_complete = !ferror(stream);
    if (fclose(stream) == 0 && is_complete)
        return cells;
    free(cells);
    return NULL;
}

// A column with nothing under its heading keeps a width of 0.
static void measure(const Column *columns, const char *cell, size_t row_count, size_t *widths) {
    for (size_t row = 0; row <= row_count; row++) {
        for (size_t index = 0; columns[index].heading; index++, cell += strlen(cell) + 1) {
            if (row == 0 || !*cell)
                continue;
            size_t width = count_characters(cell);
            if (width < strlen(columns[index].heading) || width > MAX_ALIGNED_WIDTH)
                width = strlen(columns[index].heading);
            if (width > widths[index])
                widths[index] = width;
        }
    }
}

// Returns the next row's first cell.
static const char *print_row(const Column *columns, const char *cell, const size_t *widths) {
    size_t padding = 0;
    for (size_t index = 0; columns[index].heading; index++, cell += strlen(cell) + 1) {
        if (widths[index] == 0)
            continue;
        padding += 2;
        if (*cell) {
            printf("%*s%s", (int)padding, "", cell);
            padding = 0;
        }
        size_t width = count_characters(cell);
        padding += width < widths[index] ? widths[index] - width : 0;
    }
    putchar('\n');
    return cell;
}

void table_print(const char *title, const Column *columns, const json_t *rows, size_t limit) {
    size_t total = json_array_size(rows);
    size_t shown = limit > 0 && limit < total ? limit : total;
    if (shown == 0)
        return;
    printf("\n%s\n", title);
    char *cells = render_cells(columns, rows, shown);
    if (!cells) {
        puts("  (no memory to print them)");
        return;
    }
    size_t widths[TABLE_MAX_COLUMNS] = {0};
    measure(columns, cells, shown, widths);
    const char *cell = cells;
    for (size_t row = 0; row <= shown; row++)
        cell = print_row(columns, cell, widths);
    if (shown < total)
        printf("  ... and %zu more (--top 0 shows all)\n", total - shown);
    free(cells);
}
