/* A report for people: the verdict and its first cause, then the details. */
#include <string.h>

#include "base/units.h"
#include "report/matrix.h"

enum {
	MOST_PASSES = 6, /* in a group; more than this share one line */
	MOST_SKIPS = 2,	 /* likewise, if they have one reason */
	MOST_FAULTS = 3, /* later ones are mostly echoes, and each has its check's line */
};

static void write_timeline(const struct finding *finding, FILE *out)
{
	static const char *const arrows[] = { "->", "<-", "", "" };

	if (finding->moments)
		fputs("\n      frame        ms  -> to the device, <- from it\n", out);
	for (size_t i = 0; i < finding->moments; i++) {
		const struct moment *moment = &finding->timeline[i];

		fprintf(out, "    %c %5.0u %9.3f  %-2s %s\n%s", moment->wrong ? '!' : ' ',
			moment->frame, (double)moment->ns / NS_PER_MS, arrows[moment->kind],
			moment->text, i + 1 == finding->moments ? "\n" : "");
	}
}

static void write_echoes(const struct report *report, const struct finding *first, FILE *out)
{
	const char *heading = "    failed in the same way:\n";

	if (!first->check)
		return;
	list_for_each(node, &report->findings) {
		const struct finding *finding = container_of(node, struct finding, node);

		if (finding->same_as && !strcmp(finding->same_as, first->check)) {
			fprintf(out, "%s      %s\n", heading, finding->check);
			heading = "";
		}
	}
}

static void write_details(const struct report *report, const struct finding *finding, FILE *out)
{
	const struct where *where = &finding->where;

	if (where->file && where->line.known)
		fprintf(out, "    at %s:%.0f%s%s\n", where->file, where->line.value,
			where->host ? ", on " : "", where->host ?: "");
	for (size_t i = 0; i < ARRAY_SIZE(finding->evidence); i++)
		if (finding->evidence[i])
			fprintf(out, "    %s\n", finding->evidence[i]);
	write_timeline(finding, out);
	if (finding->capture)
		fprintf(out, "    capture: %s\n", finding->capture);
	write_echoes(report, finding, out);
	fprintf(out, "  Next: %s\n", finding->next);
}

static void write_verdict(const struct report *report, FILE *out)
{
	static const char *const words[] = {
		[VERDICT_PASS] = "PASS", [VERDICT_FAIL] = "FAIL", [VERDICT_UNKNOWN] = "UNKNOWN"
	};
	const struct finding *cause = report_first_cause(report);

	fprintf(out, "%s: ", words[report_verdict(report)]);
	if (cause) {
		fprintf(out, "%s\n", cause->summary);
		write_details(report, cause, out);
		fputc('\n', out);
	}
	fprintf(out, "%zu passed, %zu failed, %zu skipped\n",
		report_count_checks(report, RESULT_PASS), report_count_checks(report, RESULT_FAIL),
		report_count_checks(report, RESULT_SKIP));
}

static void write_settings(const struct report *report, FILE *out)
{
	list_for_each(node, &report->settings) {
		const struct setting *setting = container_of(node, struct setting, node);

		fprintf(out, "  %-8s %s\n", setting->name, setting->value);
	}
}

static const struct check *check_at(const struct list *node)
{
	return container_of(node, struct check, node);
}

/* "data/" of "data/rc-send". */
static int group_length(const struct check *check)
{
	return strcspn(check->id, "/") + 1;
}

/* Checks of a group are alike if they all passed, or were all skipped for one reason. */
static bool alike(const struct check *a, const struct check *b)
{
	return !strncmp(a->id, b->id, group_length(a)) && a->result == b->result &&
	       (a->result == RESULT_PASS ||
		(a->result == RESULT_SKIP && !strcmp(a->summary, b->summary)));
}

/* How many checks share this one's line. `first` tells whether it comes before the others. */
static size_t count_folded(const struct report *report, const struct check *check, bool *first)
{
	size_t count = 0;

	list_for_each(node, &report->checks)
		if (alike(check_at(node), check) && !count++)
			*first = check_at(node) == check;
	return count > (check->result == RESULT_PASS ? MOST_PASSES : MOST_SKIPS) ? count : 1;
}

static void write_checks(const struct report *report, bool every_check, FILE *out)
{
	static const char *const words[] = { "pass", "FAIL", "skip" };
	int width = 0;
	bool first = false;

	list_for_each(node, &report->checks)
		if (every_check || count_folded(report, check_at(node), &first) == 1)
			width = MAX(width, (int)strlen(check_at(node)->id));
	list_for_each(node, &report->checks) {
		const struct check *check = check_at(node);
		size_t count = every_check ? 1 : count_folded(report, check, &first);
		bool passed = check->result == RESULT_PASS;

		if (count == 1)
			fprintf(out, "  %s  %-*s  %s\n", words[check->result], width, check->id,
				check->summary);
		else if (first)
			fprintf(out, "  %s  %-*.*s  %zu checks%s%s\n", words[check->result], width,
				group_length(check), check->id, count, passed ? "" : ": ",
				passed ? "" : check->summary);
	}
}

static void write_optional(const char *name, struct optional number, FILE *out)
{
	if (number.known)
		fprintf(out, "; %s %s", name, report_number(number.value).text);
}

static void write_figures(const struct report *report, FILE *out)
{
	list_for_each(node, &report->figures) {
		const struct figure *figure = container_of(node, struct figure, node);

		fprintf(out, "  %-20s %9s %-6s %s", figure->id, report_number(figure->value).text,
			figure->unit, basis_names[figure->basis]);
		write_optional("ceiling", figure->ceiling, out);
		write_optional("mark", figure->mark, out);
		write_optional("goal", figure->goal, out);
		fputc('\n', out);
	}
}

static void write_series(const struct series *series, FILE *out)
{
	const struct point *end = series->points + series->count, *point;

	fprintf(out, "\n  %s (%s)\n  %-8s", series->summary, basis_names[series->basis],
		series->x_unit);
	for (point = series->points; point < end; point++)
		fprintf(out, point->x < 1 ? " %8g" : " %8.0f", point->x);
	fprintf(out, "\n  %-8s", series->unit);
	for (point = series->points; point < end; point++)
		fprintf(out, " %8s", report_number(point->value).text);
	if (series->points[0].ceiling.known) {
		fprintf(out, "\n  %-8s", "ceiling");
		for (point = series->points; point < end; point++)
			fprintf(out, " %8.2f", point->ceiling.value);
	}
	fputc('\n', out);
}

static void write_other_findings(const struct report *report, FILE *out)
{
	const struct finding *cause = report_first_cause(report);
	size_t faults = 0;

	list_for_each(node, &report->findings) {
		const struct finding *finding = container_of(node, struct finding, node);
		bool echo = finding->same_as ||
			    (finding->severity == SEVERITY_FAULT && ++faults > MOST_FAULTS &&
			     finding->check && !finding->where.place);

		if (finding == cause || echo)
			continue;
		fprintf(out, "\n%s: %s\n", severity_names[finding->severity], finding->summary);
		write_details(report, finding, out);
	}
}

void report_write_text(const struct report *report, bool every_check, FILE *out)
{
	write_verdict(report, out);
	if (!list_is_empty(&report->settings))
		fputc('\n', out);
	write_settings(report, out);
	if (!list_is_empty(&report->checks))
		fputc('\n', out);
	write_checks(report, every_check, out);
	if (!list_is_empty(&report->figures))
		fputc('\n', out);
	write_figures(report, out);
	list_for_each(node, &report->series)
		write_series(container_of(node, struct series, node), out);
	list_for_each(node, &report->matrices)
		if (every_check || node == report->matrices.next)
			matrix_write_text(container_of(node, struct matrix, node), out);
	write_other_findings(report, out);
}
