/* Which subject a line is about, and what its value means. */
#include "doctor/rdma/subjects.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAME_BYTES = 64, MOST_NAMESAKES = 64 };

FACT_TYPE(subject, 8192);

/* The first word that the text holds gives its number. */
static const struct word {
	enum attribute attribute;
	const char *word;
	double number;
} words[] = {
	{ PORT_STATE, "down", PORT_DOWN },
	{ PORT_STATE, "init", PORT_INITIALIZING },
	{ PORT_STATE, "armed", PORT_ARMED },
	{ PORT_STATE, "active", PORT_ACTIVE },
	{ PHYSICAL_STATE, "sleep", PHYSICAL_SLEEP },
	{ PHYSICAL_STATE, "polling", PHYSICAL_POLLING },
	{ PHYSICAL_STATE, "disable", PHYSICAL_DISABLED },
	{ PHYSICAL_STATE, "training", PHYSICAL_TRAINING },
	{ PHYSICAL_STATE, "recovery", PHYSICAL_RECOVERY },
	{ PHYSICAL_STATE, "test", PHYSICAL_TEST },
	{ PHYSICAL_STATE, "up", PHYSICAL_UP },
	{ LINK_LAYER, "eth", LINK_ETHERNET },
	{ LINK_LAYER, "infiniband", LINK_INFINIBAND },
	{ LINK_LAYER, "ib", LINK_INFINIBAND },
	{ FEC_ACTIVE, "no fec", FEC_OFF },
	{ FEC_ACTIVE, "off", FEC_OFF },
	{ FEC_ACTIVE, "none", FEC_OFF },
	{ FEC_ACTIVE, "baser", FEC_BASE_R },
	{ FEC_ACTIVE, "firecode", FEC_BASE_R },
	{ FEC_ACTIVE, "rs", FEC_RS },
	{ FEC_ACTIVE, "ll-fec", FEC_RS },
	{ CARRIER, "yes", 1 },
	{ CARRIER, "up", 1 },
	{ AUTO_NEGOTIATION, "on", 1 },
	{ PAUSE, "on", 1 },
};

static double number_in(enum attribute attribute, const char *text)
{
	attribute = attribute == FEC_CONFIGURED ? FEC_ACTIVE : attribute;
	for (const struct word *word = words; word < words + ARRAY_SIZE(words); word++)
		if (word->attribute == attribute && strstr(text, word->word))
			return word->number;
	return strtod(text, NULL);
}

static void store(struct doctor *doctor, struct subject *subject, enum attribute attribute,
		  const struct value *value)
{
	const struct value *old = subject->values[attribute];

	if (old && old->number == value->number && !strcmp(old->text, value->text))
		return;

	struct value *kept = doctor_alloc(doctor, sizeof(*kept));
	if (!kept)
		return;
	*kept = (struct value){ doctor_text(doctor, "%s", value->text), value->number,
				origin_keep(doctor, &value->origin) };
	subject->values[attribute] = kept;
}

/* Those that share a kind and a name are filed together. */
static struct topic {
	char text[MOST_NAME_BYTES + 2];
} namesakes(enum subject_kind kind, const char *name)
{
	struct topic topic;

	snprintf(topic.text, sizeof(topic.text), "%d%s", kind, name);
	for (char *letter = topic.text; *letter; letter++)
		*letter = tolower((unsigned char)*letter);
	return topic;
}

static void supersede_earlier_look(struct doctor *doctor, const struct subject *device)
{
	struct near near = near_begin(doctor, namesakes(device->kind, device->name).text,
				      &device->fact.origin);
	struct subject *other;
	bool earlier = false;

	for (int i = 0; i < MOST_NAMESAKES && (other = near_next(&near)); i++) {
		if (earlier && other->values[GUID])
			other->superseded |=
				!strcmp(other->values[GUID]->text, device->values[GUID]->text);
		earlier |= other == device;
	}
}

void subject_set(struct doctor *doctor, struct subject *subject, enum attribute attribute,
		 const char *text, const struct line *line)
{
	store(doctor, subject, attribute,
	      &(struct value){ text, number_in(attribute, text), line->origin });
	if (attribute == GUID && subject->values[GUID])
		supersede_earlier_look(doctor, subject);
}

void subject_set_number(struct doctor *doctor, struct subject *subject, enum attribute attribute,
			double number, const struct line *line)
{
	store(doctor, subject, attribute, &(struct value){ "", number, line->origin });
}

/* This tool's sighting, or else a free one. The last is shared, should a tool be too many. */
static struct sighting *sighting_by(struct subject *subject, const struct cursor *tool)
{
	struct sighting *sighting = subject->sightings;

	while (sighting->tool && sighting->tool != tool &&
	       sighting < subject->sightings + MOST_TOOLS - 1)
		sighting++;
	return sighting;
}

static bool is_free_for(struct subject *subject, const struct cursor *tool,
			const struct origin *origin)
{
	const struct sighting *sighting = tool ? sighting_by(subject, tool) : NULL;

	if (subject->superseded)
		return false;
	return !sighting || !sighting->tool || sighting->block == tool->block ||
	       (origin->host && subject->fact.origin.host);
}

/* The latest from the same file, or else the latest. */
static struct subject *choose(struct doctor *doctor, enum subject_kind kind, const char *name,
			      const struct cursor *tool, const struct origin *origin)
{
	struct near near = near_begin(doctor, namesakes(kind, name).text, origin);
	struct subject *subject, *chosen = NULL;

	for (int i = 0; (!tool || i < MOST_NAMESAKES) && (subject = near_next(&near)); i++) {
		if (!is_free_for(subject, tool, origin))
			continue;
		if (subject->fact.origin.file == origin->file)
			return subject;
		chosen = chosen ?: subject;
	}
	return chosen;
}

struct subject *subject_find(struct doctor *doctor, enum subject_kind kind, const char *name,
			     const struct origin *near)
{
	return *name ? choose(doctor, kind, name, NULL, near) : NULL;
}

void cursor_begin(struct cursor *cursor, const struct line *line)
{
	*cursor = (struct cursor){ .section = line->origin.section,
				   .block = (uint64_t)line->origin.section << 32 ^
					    line->origin.line };
}

void cursor_follow(struct cursor *cursor, const struct line *line)
{
	if (cursor->section != line->origin.section)
		cursor_begin(cursor, line);
}

static struct subject *open_named(struct doctor *doctor, struct cursor *cursor,
				  enum subject_kind kind, const char *name, const struct line *line)
{
	cursor_follow(cursor, line);

	struct subject *subject = *name ? choose(doctor, kind, name, cursor, &line->origin) : NULL;
	if (!subject) {
		subject = fact_add(doctor, &subject_type, NULL, &line->origin);
		subject->kind = kind;
		subject->name = doctor_text(doctor, "%s", name);
		near_add(doctor, namesakes(kind, name).text, &line->origin, subject);
	}
	*sighting_by(subject, cursor) = (struct sighting){ cursor, cursor->block };
	cursor->given = 0;
	cursor->subject = subject;
	cursor->device = kind == SUBJECT_DEVICE ? subject : NULL;
	return subject;
}

struct subject *cursor_open(struct doctor *doctor, struct cursor *cursor, enum subject_kind kind,
			    const struct match *match, int group)
{
	char name[MOST_NAME_BYTES];

	snprintf(name, sizeof(name), "%.*s", (int)strlen(match->group[group]),
		 match->line->origin.quote + match->offset[group]);
	return open_named(doctor, cursor, kind, name, match->line);
}

void command_argument(const struct line *line, char *name, size_t bytes)
{
	static const char *const programs[] = { "ethtool ", "mlxlink ",	    "mstlink ", "mlnx_qos ",
						"ibstat ",  "ibv_devinfo ", "flint " };
	const char *at = NULL;

	*name = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(programs) && !at; i++)
		at = strstr(line->command, programs[i]);
	while (at && (at = strchr(at, ' ')) && !strchr("|;>&", *++at)) {
		size_t length = strcspn(at, " |;>&");

		if (*at != '-' && strspn(at, "0123456789") < length) {
			snprintf(name, bytes, "%.*s", (int)length, at);
			return;
		}
	}
}

static struct subject *open_unheaded(struct doctor *doctor, struct cursor *cursor,
				     enum subject_kind kind, const struct line *line)
{
	char name[MOST_NAME_BYTES];

	command_argument(line, name, sizeof(name));
	return open_named(doctor, cursor, kind, name, line);
}

struct subject *cursor_open_port(struct doctor *doctor, struct cursor *cursor, unsigned number,
				 const struct line *line)
{
	cursor_follow(cursor, line);

	struct subject *device = cursor->device, *port;
	if (!device || !*device->name)
		device = open_unheaded(doctor, cursor, SUBJECT_DEVICE, line);
	for (port = device->next_port; port && (port->number != number || !number);)
		port = number ? port->next_port : NULL;
	if (!port) {
		port = fact_add(doctor, &subject_type, NULL, &line->origin);
		port->kind = SUBJECT_PORT;
		port->name = device->name;
		port->number = number;
		port->device = device;
		port->next_port = device->next_port == port ? NULL : device->next_port;
		device->next_port = port;
	}
	cursor->given = cursor->port_number = 0;
	return cursor->subject = port;
}

/* When grep has taken the headings away, an attribute that comes again starts the next subject. */
struct subject *cursor_subject(struct doctor *doctor, struct cursor *cursor, enum subject_kind kind,
			       enum attribute attribute, const struct line *line)
{
	uint64_t bit = UINT64_C(1) << attribute;

	cursor_follow(cursor, line);

	bool again = cursor->given & bit;
	if (again || !cursor->subject || cursor->subject->kind != kind) {
		if (kind == SUBJECT_PORT) {
			cursor_open_port(doctor, cursor, cursor->port_number, line);
		} else {
			cursor_begin(cursor, line);
			open_unheaded(doctor, cursor, kind, line);
		}
	}
	cursor->given |= bit;
	return cursor->subject;
}

bool take_device_heading(struct doctor *doctor, void *cursor, const struct match *match)
{
	cursor_begin(cursor, match->line);
	cursor_open(doctor, cursor, SUBJECT_DEVICE, match, 1);
	return true;
}

/* Other tools number ports too, so the heading alone is no evidence. */
bool take_port_heading(struct doctor *doctor UNUSED, void *state, const struct match *match)
{
	struct cursor *cursor = state;

	cursor_follow(cursor, match->line);
	cursor->subject = NULL;
	cursor->port_number = match_integer(match, 1);
	return false;
}

bool take_interface_heading(struct doctor *doctor, void *cursor, const struct match *match)
{
	cursor_begin(cursor, match->line);
	cursor_open(doctor, cursor, SUBJECT_INTERFACE, match, 1);
	return true;
}

static bool take_value(struct doctor *doctor, struct cursor *cursor, enum subject_kind kind,
		       const struct match *match)
{
	struct subject *subject = cursor_subject(doctor, cursor, kind, match->tag, match->line);

	subject_set(doctor, subject, match->tag, match->group[1], match->line);
	return true;
}

bool take_device_value(struct doctor *doctor, void *cursor, const struct match *match)
{
	return take_value(doctor, cursor, SUBJECT_DEVICE, match);
}

bool take_port_value(struct doctor *doctor, void *cursor, const struct match *match)
{
	return take_value(doctor, cursor, SUBJECT_PORT, match);
}

bool take_interface_value(struct doctor *doctor, void *cursor, const struct match *match)
{
	return take_value(doctor, cursor, SUBJECT_INTERFACE, match);
}
