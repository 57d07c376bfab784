/* Reads a file of checks: its lines, each check's heading, and how steps nest. */
#include "script/script.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/units.h"
#include "script/statement.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" /* as pasted from a web page */
#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_/"

enum { MOST_FILE_BYTES = MIB, MOST_STEPS = 4096, MOST_SCRIPTS = 4096, MOST_ID_BYTES = 80 };

struct script_text {
	struct script_text *next;
	char bytes[];
};

struct parser {
	struct script_set *set;
	const char *file;
	unsigned line;
	struct script *script; /* the one being read */
	struct context context;
	size_t loops[MOST_NESTING]; /* the steps of those that are open */
	unsigned depth;
	struct error *err;
};

static void lower(char *text)
{
	for (; *text; text++)
		*text = tolower((unsigned char)*text);
}

static int append_step(struct parser *parser, const struct step *step)
{
	struct script *script = parser->script;

	if (script->step_count == MOST_STEPS)
		return error_set(parser->err, E2BIG, "a check can have at most %d steps",
				 MOST_STEPS);

	struct step *steps = reallocarray(script->steps, script->step_count + 1, sizeof(*steps));
	if (!steps)
		return error_set(parser->err, ENOMEM, "out of memory");
	script->steps = steps;
	steps[script->step_count++] = *step;
	return 0;
}

static int nest(struct parser *parser, const struct step *step)
{
	struct script *script = parser->script;

	if (step->verb == VERB_FOR && parser->depth == MOST_NESTING)
		return error_set(parser->err, E2BIG, "loops nest at most %d deep", MOST_NESTING);
	if (step->verb == VERB_END && !parser->depth)
		return error_set(parser->err, EINVAL, "this 'end' has no 'for'");
	if (step->verb == VERB_FOR)
		parser->loops[parser->depth++] = script->step_count;
	if (step->verb == VERB_END)
		script->steps[parser->loops[--parser->depth]].end = script->step_count;
	return 0;
}

static int parse_step(struct parser *parser, char *line)
{
	struct step step = { .line = parser->line };

	lower(line);
	return statement_parse(line, &parser->context, &step, parser->err)
		       ?: nest(parser, &step)
		       ?: append_step(parser, &step);
}

/* Where no expectation is marked, each is the point. */
static int finish_script(struct parser *parser)
{
	struct script *script = parser->script;
	bool expects = false, marked = false;

	if (!script)
		return 0;
	if (parser->depth) {
		parser->line = script->steps[parser->loops[parser->depth - 1]].line;
		return error_set(parser->err, EINVAL, "this 'for' has no 'end'");
	}
	for (size_t i = 0; i < script->step_count; i++) {
		expects |= step_expects(&script->steps[i]);
		marked |= script->steps[i].force != FORCE_NONE;
	}
	if (!expects) {
		parser->line = script->line;
		return error_set(parser->err, EINVAL, "%s expects nothing, so it cannot fail",
				 script->id);
	}
	for (size_t i = 0; i < script->step_count && !marked; i++)
		if (step_expects(&script->steps[i]))
			script->steps[i].force = FORCE_MUST;
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int claim_id(struct script_set *set, const char *id, struct error *err)
{
	const char **claimed = tsearch(id, &set->ids, compare_ids);
	const struct script *owner = set->scripts;

	if (!claimed)
		return error_set(err, ENOMEM, "out of memory");
	if (*claimed == id)
		return 0;
	while (owner->id != *claimed)
		owner++;
	return error_set(err, EEXIST, "%s is already a check, at %s:%u", id, owner->file,
			 owner->line);
}

static int begin_script(struct parser *parser, char *id)
{
	struct script_set *set = parser->set;

	lower(id);
	if (!*id || id[strspn(id, ID_CHARACTERS)] || strlen(id) > MOST_ID_BYTES)
		return error_set(
			parser->err, EINVAL,
			"'check' needs an id of up to %d letters, digits, '-', '_' and '/'",
			MOST_ID_BYTES);
	if (set->count == MOST_SCRIPTS)
		return error_set(parser->err, E2BIG, "there can be at most %d checks",
				 MOST_SCRIPTS);

	struct script *scripts = reallocarray(set->scripts, set->count + 1, sizeof(*scripts));
	if (!scripts)
		return error_set(parser->err, ENOMEM, "out of memory");
	set->scripts = scripts;

	int rc = claim_id(set, id, parser->err);
	if (rc)
		return rc;
	parser->script = &scripts[set->count++];
	*parser->script = (struct script){ .id = id, .file = parser->file, .line = parser->line };
	parser->context = (struct context){ .scope.dry = true };
	return 0;
}

static int add_prose(struct parser *parser, char *prose, size_t room, const char *more)
{
	size_t used = strlen(prose);

	if (used + 1 + strlen(more) >= room)
		return error_set(parser->err, E2BIG, "a rule or source can have at most %zu bytes",
				 room - 2);
	snprintf(prose + used, room - used, "%s%s", used ? " " : "", more);
	return 0;
}

/* What follows the keyword, if the line starts with it. */
static char *after_keyword(char *line, const char *keyword)
{
	size_t length = strcspn(line, " ");

	if (length != strlen(keyword) || strncasecmp(line, keyword, length))
		return NULL;
	return line + length + !!line[length];
}

/* Without its comment and outer blanks, and with one space for each run of blanks. */
static char *tidy(char *line)
{
	char *end = line;
	bool blank = true;

	for (const char *at = line; *at && !(blank && *at == '#'); at++) {
		bool no_break = !strncmp(at, NO_BREAK_SPACE, 2), was_blank = blank;

		blank = no_break || *at == ' ' || *at == '\t';
		at += no_break;
		if (!blank || !was_blank)
			*end++ = blank ? ' ' : *at;
	}
	end[blank && end > line ? -1 : 0] = '\0';
	return line;
}

static int parse_line(struct parser *parser, char *line)
{
	struct script *script = parser->script;
	char *id = after_keyword(line, "check");
	const char *rule = after_keyword(line, "rule"), *source = after_keyword(line, "source");

	if (!*line)
		return 0;
	if (id)
		return finish_script(parser) ?: begin_script(parser, id);
	if (!script)
		return error_set(parser->err, EINVAL, "a check starts with 'check ID'");
	if (rule)
		return add_prose(parser, script->rule, sizeof(script->rule), rule);
	if (source)
		return add_prose(parser, script->source, sizeof(script->source), source);
	return parse_step(parser, line);
}

static int parse_lines(struct parser *parser, char *text)
{
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	while (*text) {
		char *line = text, *end = text + strcspn(text, "\r\n");

		text = end + (strncmp(end, "\r\n", 2) ? !!*end : 2);
		*end = '\0';
		parser->line++;

		int rc = parse_line(parser, tidy(line));
		if (rc)
			return rc;
	}
	return finish_script(parser);
}

int script_set_parse(struct script_set *set, const char *name, const char *text, size_t length,
		     struct error *err)
{
	struct parser parser = { .set = set, .file = name, .err = err };

	if (length > MOST_FILE_BYTES)
		return error_set(err, EFBIG, "%s: a file of checks can have at most 1 MiB", name);
	if (memchr(text, '\0', length))
		return error_set(err, EINVAL, "%s: this is not UTF-8 text", name);

	struct script_text *copy = calloc(1, sizeof(*copy) + length + 1);
	if (!copy)
		return error_set(err, ENOMEM, "out of memory");
	copy->next = set->texts;
	set->texts = copy;

	int rc = parse_lines(&parser, memcpy(copy->bytes, text, length));
	if (rc)
		return error_set(err, -rc, "%s:%u: %s", name, parser.line, err->text);
	return parser.script ? 0 : error_set(err, EINVAL, "%s: there is no check in it", name);
}

int script_set_read(struct script_set *set, const char *path, struct error *err)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return error_from_errno(err, "cannot read %s", path);

	char *text = malloc(MOST_FILE_BYTES + 1);
	size_t length = text ? fread(text, 1, MOST_FILE_BYTES + 1, file) : 0;
	int rc = !text || ferror(file) ? error_from_errno(err, "cannot read %s", path)
				       : script_set_parse(set, path, text, length, err);
	free(text);
	fclose(file);
	return rc;
}

int script_set_add_built_in(struct script_set *set, struct error *err)
{
	int rc = 0;

	for (const struct embedded_file *file = script_built_in_files; file->name && !rc; file++)
		rc = script_set_parse(set, file->name, file->text, strlen(file->text), err);
	return rc;
}

static void leave_id(void *id UNUSED)
{
}

void script_set_free(struct script_set *set)
{
	tdestroy(set->ids, leave_id);
	for (size_t i = 0; i < set->count; i++)
		free(set->scripts[i].steps);
	free(set->scripts);
	for (struct script_text *next; set->texts; set->texts = next) {
		next = set->texts->next;
		free(set->texts);
	}
	*set = (struct script_set){ 0 };
}
