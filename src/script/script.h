/* Checks written in the language of docs/scripts.md, read from files or from the program itself. */
#pragma once

#include <stdbool.h>

#include "base/embedded.h"
#include "base/error.h"

struct script {
	const char *id, *file;
	unsigned line;
	char rule[320], source[320]; /* either may be empty */
	struct step *steps;
	size_t step_count;
};

/* Starts as `{ 0 }`. Free it even after an error. */
struct script_set {
	struct script *scripts;
	size_t count;
	struct script_text *texts; /* that the scripts point into */
	void *ids;		   /* a tree, for tsearch() */
};

/* Each adds to the set, and keeps the name. An error reads "FILE:LINE: cause". */
int script_set_parse(struct script_set *set, const char *name, const char *text, size_t length,
		     struct error *err);
int script_set_read(struct script_set *set, const char *path, struct error *err);
int script_set_add_built_in(struct script_set *set, struct error *err);

void script_set_free(struct script_set *set);

/* The files of checks/, which the build embeds. The last has no name. */
extern const struct embedded_file script_built_in_files[];
