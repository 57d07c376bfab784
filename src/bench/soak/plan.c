#include "bench/soak/plan.h"

#include "wire/packet.h"
#include "wire/psn.h"

const char *const plan_kind_names[PLAN_KINDS] = { "write", "write-imm", "send",	   "send-imm",
						  "read",  "fetch-add", "cmp-swap" };

uint32_t plan_span(const struct plan *plan, const struct plan_operation *operation)
{
	uint32_t end = operation->skew + plan_bytes(plan, operation);

	return (end + 2 * PLAN_GUARD_BYTES - 1) / PLAN_GUARD_BYTES * PLAN_GUARD_BYTES;
}

/* We answer a repeated READ whole, so nothing can befall the packets behind a gap. */
static bool follows_gap(const struct plan_operation *operation, unsigned packet)
{
	for (unsigned i = 0; i < packet; i++)
		if (operation->mishaps[i] && operation->mishaps[i] != MISHAP_DUPLICATE)
			return true;
	return false;
}

int plan_rnr_packet(const struct plan_operation *operation)
{
	if (!operation->unready || operation->kind == PLAN_WRITE || plan_fetches(operation))
		return -1;
	return operation->kind == PLAN_WRITE_IMM ? (int)operation->packets - 1 : 0;
}

enum mishap plan_mishap(const struct plan_operation *operation, unsigned packet)
{
	enum mishap mishap = operation->mishaps[packet];
	bool fetches = plan_fetches(operation), last = packet + 1 == operation->packets;
	bool shows_gap = !last || (!fetches && (operation->posted || operation->followed));
	bool possible = true;

	if (fetches && !operation->posted) /* one request, and responses that may be lost */
		possible = mishap == MISHAP_LOSS || (!packet && mishap != MISHAP_REORDER);
	else if (fetches ? follows_gap(operation, packet)
			 : (int)packet == plan_rnr_packet(operation))
		possible = false;
	else if (!shows_gap)
		possible = mishap == MISHAP_DUPLICATE || mishap == MISHAP_ICRC;
	return possible ? mishap : MISHAP_NONE;
}

bool plan_is_calm(const struct plan_operation *operation)
{
	for (unsigned i = 0; i < operation->packets; i++)
		if (plan_mishap(operation, i))
			return false;
	return plan_rnr_packet(operation) < 0;
}

static bool is_asked_again(const struct plan_operation *operation)
{
	return operation->posted && operation->kind == PLAN_READ &&
	       follows_gap(operation, operation->packets - 1);
}

bool plan_may_need_timeout(const struct plan *plan)
{
	for (unsigned i = 0; i < plan->count; i++)
		if (is_asked_again(&plan->operations[i]))
			return true;
	return false;
}

struct load {
	unsigned operations, packets, fetches;
};

/* Of the flight so far, if this operation is its last. */
static struct load load_up_to(const struct plan_operation *operation)
{
	struct load load = { 0 };

	for (;; operation--) {
		load.operations++;
		load.packets += operation->packets;
		load.fetches += plan_fetches(operation);
		if (!operation->joins)
			return load;
	}
}

/* A READ that is asked for again ends its flight: devices differ in what they repeat with it. */
static bool may_join(const struct plan *plan, const struct plan_operation *operation)
{
	const struct plan_operation *before = operation - 1;
	struct load load = load_up_to(operation);

	return before->posted == operation->posted && !is_asked_again(before) &&
	       load.operations <= plan->depth && load.fetches <= plan->reads &&
	       load.packets <= PLAN_FLIGHT_PACKETS;
}

void plan_settle(struct plan *plan)
{
	for (unsigned i = 0; i < plan->count; i++) {
		struct plan_operation *operation = &plan->operations[i];

		operation->followed = false;
		operation->joins = i && operation->joins && may_join(plan, operation);
		if (operation->joins)
			operation[-1].followed = true;
	}
}

unsigned plan_most_fetches(const struct plan *plan)
{
	unsigned most = 0;

	for (unsigned i = 0; i < plan->count; i++)
		most = MAX(most, load_up_to(&plan->operations[i]).fetches);
	return most;
}

struct repertoire {
	struct plan_operation choices[2 * PLAN_KINDS];
	unsigned count;
};

static void list_repertoire(struct repertoire *repertoire, struct script_device *device)
{
	for (enum plan_kind kind = 0; kind < (device->reads ? PLAN_KINDS : PLAN_READ); kind++) {
		char served[32];

		snprintf(served, sizeof(served), "serve-%s", plan_kind_names[kind]);
		if (device->ops->can(device, served))
			repertoire->choices[repertoire->count++] = (struct plan_operation){ kind };
		if (device->ops->can(device, plan_kind_names[kind]))
			repertoire->choices[repertoire->count++] =
				(struct plan_operation){ kind, .posted = true };
	}
}

/* Bugs gather at the ends of a packet, and within the first beats of a bus. */
static uint32_t draw_last_bytes(uint32_t mtu, bool only, struct random *random)
{
	switch (random_below(random, 4)) {
	case 0:
		return mtu - random_below(random, 4);
	case 1:
		return !only + random_below(random, 2 * PLAN_PLAIN_BYTES);
	default:
		return 1 + random_below(random, mtu);
	}
}

static void draw_details(struct plan_operation *operation, uint32_t mtu, bool unaligned,
			 struct random *random)
{
	double misfortune = random_below(random, 4) * 0.2;

	operation->word = random_next(random);
	operation->operand = random_next(random);
	operation->compare = operation->word;
	if (random_chance(random, 0.5))
		operation->compare ^= UINT64_C(1) << random_below(random, 64);
	operation->packets = 1;
	operation->last_bytes = PLAN_WORD_BYTES;
	if (!plan_is_atomic(operation)) {
		operation->packets += random_below(random, PLAN_MOST_PACKETS);
		operation->last_bytes = draw_last_bytes(mtu, operation->packets == 1, random);
		if (unaligned && random_chance(random, 0.5))
			operation->skew = random_below(random, PLAN_GUARD_BYTES);
	}
	operation->unready = random_chance(random, misfortune);
	operation->followed = true; /* until the plan is settled */
	for (unsigned i = 0; i < operation->packets; i++) {
		if (random_chance(random, misfortune))
			operation->mishaps[i] = 1 + random_below(random, MISHAPS - 1);
		operation->mishaps[i] = plan_mishap(operation, i);
	}
}

/* One that is to join a flight must have that flight's role. */
static struct plan_operation draw_kind(const struct plan *plan, const struct repertoire *repertoire,
				       struct random *random)
{
	bool joins = plan->count && random_chance(random, 0.6);
	struct plan_operation operation;

	do
		operation = repertoire->choices[random_below(random, repertoire->count)];
	while (joins && operation.posted != plan->operations[plan->count - 1].posted);
	operation.joins = joins;
	return operation;
}

/* Few operations fit a small memory, so we go on until one does. */
static unsigned most_draws(const struct plan *plan)
{
	return plan->count ? PLAN_MOST_OPERATIONS : 10000;
}

void plan_draw(struct plan *plan, struct script_device *device, struct random *random)
{
	uint64_t room = MIN(device->memory_bytes, SCRIPT_FILLED_BYTES);
	bool unaligned = device->ops->can(device, "unaligned");
	struct repertoire repertoire = { 0 };

	list_repertoire(&repertoire, device);
	*plan = (struct plan){ .mtu = device->mtu,
			       .depth = MIN(device->depth, PLAN_FLIGHT_OPERATIONS),
			       .reads = device->reads };
	while (plan->mtu > LEAST_PATH_MTU && random_chance(random, 0.6))
		plan->mtu /= 2;
	if (random_chance(random, 0.25))
		plan->psn = PSN_MASK - random_below(random, 32);
	for (unsigned i = 0; repertoire.count && i < most_draws(plan); i++) {
		struct plan_operation operation = draw_kind(plan, &repertoire, random);

		draw_details(&operation, plan->mtu, unaligned, random);
		if (plan_span(plan, &operation) > room)
			continue;
		room -= plan_span(plan, &operation);
		plan->operations[plan->count++] = operation;
	}
	plan_settle(plan);
}
