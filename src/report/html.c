/* A report as one page, which needs no other file and runs no script. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "report/drawing.h"
#include "report/html_style.h"
#include "report/markup.h"
#include "report/matrix.h"
#include "report/plot.h"
#include "report/table.h"

enum { MOST_OPEN_FINDINGS = 5 };

static void write_head(const struct report *report, FILE *out)
{
	markup(out,
	       "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
	       "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
	       "<meta http-equiv='Content-Security-Policy' "
	       "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	       "<title>linkrig: %s</title>\n",
	       verdict_names[report_verdict(report)]);
	fprintf(out, "<style>\n%s</style>\n", html_style);
}

static void write_verdict(const struct report *report, FILE *out)
{
	const char *verdict = verdict_names[report_verdict(report)];
	const struct finding *cause = report_first_cause(report);

	markup(out, "<header class='%s'><h1>%s</h1>\n", verdict, verdict);
	if (cause)
		markup(out, "<p id='cause'>%s</p>\n", cause->summary);
	markup(out, "<p>%zu passed, %zu failed, %zu skipped</p></header>\n<table id='setup'>\n",
	       report_count_checks(report, RESULT_PASS), report_count_checks(report, RESULT_FAIL),
	       report_count_checks(report, RESULT_SKIP));
	list_for_each(node, &report->settings) {
		const struct setting *setting = container_of(node, struct setting, node);

		markup(out, "<tr><th>%s<td>%s\n", setting->name, setting->value);
	}
	markup(out, "</table>\n");
}

/* A ladder diagram, with our end on the left. */
static void write_timeline(const struct finding *finding, FILE *out)
{
	markup(out, "<div class='scroll'><table class='timeline'>\n"
		    "<tr><th class='number'>frame<th class='number'>line<th class='number'>ms"
		    "<th class='ends'>our end <span>the device</span>\n");
	for (size_t i = 0; i < finding->moments; i++) {
		const struct moment *moment = &finding->timeline[i];

		markup(out, "<tr class='%s%s'>", moment_names[moment->kind],
		       moment->wrong ? " wrong" : "");
		fprintf(out, "<td class='number'>%.0u<td class='number'>%.0u", moment->frame,
			moment->line);
		fprintf(out, "<td class='number'>%.3f", (double)moment->ns / NS_PER_MS);
		markup(out, "<td class='lane'><div>%s%s</div>\n", moment->wrong ? "\u2717 " : "",
		       moment->text);
	}
	markup(out, "</table></div>\n");
}

static void write_finding(const struct finding *finding, bool open, bool anchor, FILE *out)
{
	const char *severity = severity_names[finding->severity];
	const struct where *where = &finding->where;

	markup(out, "<details class='finding %s'%s", severity, open ? " open" : "");
	if (anchor)
		markup(out, " id='%s'", finding->check);
	markup(out, "><summary><b>%s</b> %s</summary>\n<pre>", severity, finding->summary);
	if (where->file && where->line.known)
		markup(out, "at %s:%zu%s%s\n", where->file, (size_t)where->line.value,
		       where->host ? ", on " : "", where->host);
	for (size_t i = 0; i < ARRAY_SIZE(finding->evidence); i++)
		if (finding->evidence[i])
			markup(out, "%s\n", finding->evidence[i]);
	markup(out, "</pre>\n");
	if (finding->moments)
		write_timeline(finding, out);
	if (finding->same_as)
		markup(out, "<p>It failed in the same way as <a href='#%s'>%s</a>.</p>\n",
		       finding->same_as, finding->same_as);
	if (finding->capture)
		markup(out, "<p>Capture: <code>%s</code></p>\n", finding->capture);
	markup(out, "<p>Next: %s</p></details>\n", finding->next);
}

/* The first cause, then the other causes, then their echoes, then warnings and notes. */
static int rank_of(const struct finding *finding, const struct finding *cause)
{
	if (finding == cause)
		return 0;
	return 1 + 2 * finding->severity + !!finding->same_as;
}

static void write_findings(const struct report *report, FILE *out)
{
	const struct finding *cause = report_first_cause(report);
	size_t shown = 0;

	if (!list_is_empty(&report->findings))
		markup(out, "<h2>Findings</h2>\n");
	for (int rank = 0; rank <= 2 + 2 * SEVERITY_NOTE; rank++) {
		list_for_each(node, &report->findings) {
			const struct finding *finding = container_of(node, struct finding, node);
			bool anchor = finding->check &&
				      report_finding_of(report, finding->check) == finding;

			if (rank_of(finding, cause) == rank)
				write_finding(finding,
					      shown++ < MOST_OPEN_FINDINGS && !finding->same_as,
					      anchor, out);
		}
	}
}

static void write_drawings(const struct report *report, FILE *out)
{
	if (!list_is_empty(&report->drawings))
		markup(out, "<h2>Pictures</h2>\n");
	list_for_each(node, &report->drawings)
		drawing_write(container_of(node, struct drawing, node), out);
}

static void write_heat_maps(const struct report *report, FILE *out)
{
	if (!list_is_empty(&report->matrices))
		markup(out, "<h2>Heat maps</h2>\n");
	list_for_each(node, &report->matrices)
		heat_map_write(container_of(node, struct matrix, node), out);
}

static void plot_latency(const struct report *report, FILE *out)
{
	static const char *const quantiles[][2] = {
		{ "latency-min", "least" },   { "latency", "median" },	 { "latency-p99", "99%" },
		{ "latency-p99.9", "99.9%" }, { "latency-max", "most" },
	};
	const struct figure *median = report_figure(report, "latency");

	if (!median)
		return;

	struct plot plot = { .id = "latency",
			     .title = "Latency: half a round trip",
			     .unit = median->unit,
			     .x_title = "percentile",
			     .basis = median->basis,
			     .logarithmic = true,
			     .mark = median->mark,
			     .goal = median->goal };
	for (size_t i = 0; i < ARRAY_SIZE(quantiles); i++) {
		const struct figure *figure = report_figure(report, quantiles[i][0]);
		struct plot_point *point = &plot.points[plot.count];

		if (!figure || !isfinite(figure->value))
			continue;
		snprintf(point->label, sizeof(point->label), "%s", quantiles[i][1]);
		point->value = figure->value;
		plot.count++;
	}
	if (plot.count > 1)
		plot_write(&plot, out);
}

static void label_point(struct plot_point *point, double x, bool in_bytes)
{
	bool mebi = in_bytes && x && !fmod(x, MIB), kibi = in_bytes && x && !fmod(x, KIB);

	snprintf(point->label, sizeof(point->label), "%.7g%s",
		 x / (mebi   ? MIB
		      : kibi ? KIB
			     : 1),
		 mebi	? " Mi"
		 : kibi ? " Ki"
			: "");
}

static void plot_series(const struct series *series, FILE *out)
{
	struct plot plot = { .id = series->id,
			     .title = series->summary,
			     .unit = series->unit,
			     .x_title = series->x_unit,
			     .basis = series->basis };

	for (const struct point *p = series->points; p < series->points + series->count; p++) {
		struct plot_point *point = &plot.points[plot.count];

		*point = (struct plot_point){ .value = p->value, .ceiling = p->ceiling };
		label_point(point, p->x, !strcmp(series->x_unit, "bytes"));
		plot.count += !!isfinite(p->value);
	}
	plot_write(&plot, out);
}

static void write_optional(struct optional number, FILE *out)
{
	markup(out, "<td class='number'>%s", number.known ? report_number(number.value).text : "");
}

static void write_figures(const struct report *report, FILE *out)
{
	if (list_is_empty(&report->figures) && list_is_empty(&report->series))
		return;
	markup(out, "<h2>Figures</h2>\n<div class='plots'>\n");
	list_for_each(node, &report->series)
		plot_series(container_of(node, struct series, node), out);
	plot_latency(report, out);
	markup(out,
	       "</div>\n<div class='scroll'><table class='rows' id='figures'>\n"
	       "<tr><th>figure<th class='number'>value<th>unit<th>basis"
	       "<th class='number'>ceiling<th class='number'>mark<th class='number'>goal<td>\n");
	list_for_each(node, &report->figures) {
		const struct figure *figure = container_of(node, struct figure, node);

		markup(out, "<tr><td class='id'>%s", figure->id);
		write_optional(KNOWN(figure->value), out);
		markup(out, "<td class='word'>%s<td class='word'>%s", figure->unit,
		       basis_names[figure->basis]);
		write_optional(figure->ceiling, out);
		write_optional(figure->mark, out);
		write_optional(figure->goal, out);
		markup(out, "<td>%s\n", figure->summary);
	}
	markup(out, "</table></div>\n");
}

static void write_check(const struct report *report, const struct check *check, FILE *out)
{
	const char *result = result_names[check->result];

	markup(out, "<tr class='check %s'><td class='word'><b>%s</b><td class='id'>", result,
	       result);
	if (report_finding_of(report, check->id))
		markup(out, "<a href='#%s'>%s</a>", check->id, check->id);
	else
		markup(out, "%s", check->id);
	markup(out, "<td>%s\n", check->summary);
}

static void write_checks(const struct report *report, FILE *out)
{
	if (!list_is_empty(&report->checks))
		markup(out, "<h2>Checks</h2>\n");
	for (struct group group = { 0 }; report_next_group(report, &group);) {
		const size_t *counts = group.counts;

		markup(out,
		       "<details class='%s'%s><summary><b>%s/</b> "
		       "<small>%zu passed, %zu failed, %zu skipped</small></summary>\n"
		       "<div class='scroll'><table class='rows'>\n",
		       result_names[counts[RESULT_FAIL]	  ? RESULT_FAIL
				    : counts[RESULT_PASS] ? RESULT_PASS
							  : RESULT_SKIP],
		       counts[RESULT_FAIL] ? " open" : "", group.name, counts[RESULT_PASS],
		       counts[RESULT_FAIL], counts[RESULT_SKIP]);
		for (const struct list *node = group.first; node != group.end; node = node->next)
			write_check(report, container_of(node, struct check, node), out);
		markup(out, "</table></div></details>\n");
	}
}

int report_write_html(const struct report *report, FILE *out)
{
	write_head(report, out);
	write_verdict(report, out);
	write_findings(report, out);
	write_drawings(report, out);
	write_heat_maps(report, out);
	write_figures(report, out);
	write_checks(report, out);
	list_for_each(node, &report->tables)
		table_write(container_of(node, struct table, node), out);
	markup(out, "<footer>linkrig %s</footer>\n</html>\n", LINKRIG_VERSION);
	return fflush(out) || ferror(out) ? -EIO : 0;
}
