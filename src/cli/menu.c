#include "cli/menu.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/suggest.h"
#include "cli/commands.h"
#include "report/report.h"

static void print_usage(const char *program, const struct command *commands, FILE *out)
{
	fprintf(out, "usage: %s COMMAND [OPTION...]\n\n", program);
	for (const struct command *command = commands; command->name; command++)
		fprintf(out, "  %-7s  %s\n", command->name, command->job);
	fprintf(out, "\n'%s COMMAND --help' gives a command's options.\n", program);
}

static bool wants_json(char **words)
{
	for (; *words; words++)
		if (!strcmp(*words, "--json"))
			return true;
	return false;
}

static int refuse(const char *program, const struct command *commands, char **words)
{
	struct suggestion meant = { *words ?: "" };
	struct error err;

	for (const struct command *command = commands; command->name; command++)
		suggestion_offer(&meant, command->name);
	if (*words && (**words != '-' || *meant.text))
		error_format(&err, "there is no command '%.80s'%s", *words, meant.text);
	else
		error_format(&err, "name a command first, such as '%s'", commands->name);
	if (wants_json(words)) {
		report_write_json_error(err.text, stdout);
	} else {
		fprintf(stderr, "%s: %s\n", program, err.text);
		print_usage(program, commands, stderr);
	}
	return EXIT_USAGE;
}

int menu_run(const char *program, const struct command *commands, int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";

	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(word, command->name))
			return command->main(argc - 1, argv + 1);
	if (strcmp(word, "--help") && strcmp(word, "-h") && strcmp(word, "help"))
		return refuse(program, commands, argv + 1);
	if (argc > 2 && *argv[2] != '-') { /* "help test" is "test --help" */
		argv[1] = argv[2];
		argv[2] = "--help";
		return menu_run(program, commands, argc, argv);
	}
	print_usage(program, commands, stdout);
	return 0;
}
