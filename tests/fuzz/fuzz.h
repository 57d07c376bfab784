/* What the libFuzzer targets share. Each fuzz_NAME.c is one program. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input as a string, or as a file. Each lasts until the next call. */
char *fuzz_text(const uint8_t *data, size_t size);
const char *fuzz_path(const uint8_t *data, size_t size);

/* The input as all that a socket's other end says. That end stays open until the next call. */
int fuzz_socket(const uint8_t *data, size_t size);

/* An input that is many records, each after its length in two bytes. Starts as `{ data, size }`. */
struct records {
	const uint8_t *rest;
	size_t left;
	uint8_t *bytes; /* of the current one, alone on the heap so that an overrun shows */
	size_t length;
};

/* Call it until it returns false. */
bool records_next(struct records *records);

/* A stream that keeps nothing. */
FILE *fuzz_nowhere(void);

/* In every form. The input's own bytes get into a report, so its writers are under test too. */
void fuzz_write_report(const struct report *report);
