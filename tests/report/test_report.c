#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/drawing.h"
#include "unit.h"

static struct report report;
static char written[16384];

static const struct finding fault = { .id = "f", .summary = "it broke", .next = "mend it" };
static const struct finding warning = {
	.id = "w", .severity = SEVERITY_WARNING, .summary = "no answer", .next = "ask again"
};

static int begin(void **state UNUSED)
{
	report_init(&report);
	return 0;
}

static int end(void **state UNUSED)
{
	report_free(&report);
	return 0;
}

static const char *as_text(bool every_check)
{
	FILE *out = fmemopen(written, sizeof(written), "w");

	report_write_text(&report, every_check, out);
	fclose(out);
	return written;
}

static void assert_json(const char *key, const char *expected_text)
{
	FILE *out = fmemopen(written, sizeof(written), "w");

	assert_int_equal(report_write_json(&report, out), 0);
	fclose(out);

	json_t *seen = json_loads(written, 0, NULL);
	json_t *expected = json_loads(expected_text, JSON_DECODE_ANY, NULL);
	if (!json_equal(json_object_get(seen, key), expected))
		fail_msg("expected %s: %s in %s", key, expected_text, written);
	json_decref(seen);
	json_decref(expected);
}

TEST(each_worse_thing_decides_the_verdict)
{
	report_add_check(&report, "a/1", RESULT_SKIP, "");
	assert_int_equal(report_verdict(&report), VERDICT_UNKNOWN);
	report_add_check(&report, "a/2", RESULT_PASS, "");
	report_add_finding(&report, &warning);
	assert_int_equal(report_verdict(&report), VERDICT_PASS);
	report_add_doubt(&report, &warning);
	assert_int_equal(report_verdict(&report), VERDICT_UNKNOWN);
	report_add_check(&report, "a/3", RESULT_FAIL, "");
	assert_int_equal(report_verdict(&report), VERDICT_FAIL);
}

TEST(text_leads_with_the_first_fault)
{
	const char *lead = "FAIL: it broke\n  Next: mend it\n";

	report_add_doubt(&report, &warning);
	report_add_finding(&report, &fault);
	assert_memory_equal(as_text(false), lead, strlen(lead));
	assert_non_null(strstr(written, "warning: no answer"));
	assert_json("verdict", "\"fail\"");
	assert_json("cause", "\"it broke\"");
}

TEST(a_finding_names_its_host_and_the_whole_of_its_line_number)
{
	const char *place = "at syslog:123456789, on node7\n";
	struct finding finding = fault;

	finding.where =
		(struct where){ .host = "node7", .file = "syslog", .line = KNOWN(123456789) };
	report_add_finding(&report, &finding);
	assert_non_null(strstr(as_text(false), place));

	FILE *out = fmemopen(written, sizeof(written), "w");
	assert_int_equal(report_write_html(&report, out), 0);
	fclose(out);
	assert_non_null(strstr(written, place));
}

TEST(a_long_group_folds_its_passes_but_not_its_failures)
{
	for (int i = 0; i < 10; i++)
		report_add_check(&report, report_text(&report, "data/%d", i),
				 i == 4 ? RESULT_FAIL : RESULT_PASS, "summary");
	assert_non_null(strstr(as_text(false), "9 checks"));
	assert_non_null(strstr(written, "FAIL  data/4"));
	assert_null(strstr(written, "data/5"));
	assert_non_null(strstr(as_text(true), "pass  data/5"));
}

TEST(json_leaves_out_what_is_unknown)
{
	struct finding finding = fault;

	finding.where.lane = KNOWN(0);
	finding.evidence[2] = "seen";
	report_add_finding(&report, &finding);
	report_add_figure(&report, &(struct figure){ .id = "goodput",
						     .value = 97.5,
						     .unit = "Gb/s",
						     .basis = BASIS_SIMULATED,
						     .ceiling = KNOWN(98.25) });
	assert_json("findings", "[{\"id\": \"f\", \"severity\": \"fault\", \"layer\": \"physical\","
				"\"summary\": \"it broke\", \"next\": \"mend it\","
				"\"where\": {\"lane\": 0}, \"evidence\": [\"seen\"]}]");
	assert_json("figures", "[{\"id\": \"goodput\", \"value\": 97.5, \"unit\": \"Gb/s\","
			       "\"basis\": \"simulated\", \"ceiling\": 98.25}]");
}

TEST(json_stays_valid_whatever_it_is_given)
{
	report_add_setting(&report, "good", "\xc2\xb5s \"\x1b");
	report_add_setting(&report, "bad", "\xff\xc2");
	report_add_figure(&report, &(struct figure){ .id = "x", .value = NAN, .unit = "" });
	assert_json("setup", "{\"good\": \"\\u00b5s \\\"\\u001b\", \"bad\": \"\\\\xff\\\\xc2\"}");
}

TEST(a_drawing_keeps_text_as_text_and_leaves_out_what_is_nowhere)
{
	struct drawing *drawing = report_add_drawing(
		&report,
		&(struct drawing){ .id = "d", .title = "a & b", .width = 90, .height = 30 });
	FILE *out = fmemopen(written, sizeof(written), "w");

	report_draw(&report, drawing,
		    &(struct shape){ .kind = SHAPE_BOX, .width = 8, .height = 4, .text = "<b>" });
	report_draw(&report, drawing, &(struct shape){ .kind = SHAPE_DOT, .x = NAN });
	assert_int_equal(report_write_html(&report, out), 0);
	fclose(out);
	assert_non_null(strstr(written, "<figcaption>a &#38; b</figcaption>"));
	assert_non_null(strstr(written, "x='4' y='2' text-anchor='middle'>&#60;b&#62;</text>"));
	assert_null(strstr(written, "<circle"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(each_worse_thing_decides_the_verdict, begin, end),
		cmocka_unit_test_setup_teardown(text_leads_with_the_first_fault, begin, end),
		cmocka_unit_test_setup_teardown(
			a_finding_names_its_host_and_the_whole_of_its_line_number, begin, end),
		cmocka_unit_test_setup_teardown(a_long_group_folds_its_passes_but_not_its_failures,
						begin, end),
		cmocka_unit_test_setup_teardown(json_leaves_out_what_is_unknown, begin, end),
		cmocka_unit_test_setup_teardown(json_stays_valid_whatever_it_is_given, begin, end),
		cmocka_unit_test_setup_teardown(
			a_drawing_keeps_text_as_text_and_leaves_out_what_is_nowhere, begin, end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
