/* Do interrupts and tests run on the CPUs nearest the adapter? */
#include <inttypes.h>

#include "doctor/rdma/rdma.h"

enum { FEWEST_BUSY_INTERRUPTS = 4 };

/* Returns false if the evidence does not say. */
static bool find_local_cpus(struct doctor *doctor, const struct subject *subject, cpu_set_t *cpus)
{
	const struct value *list = value_of(subject, LOCAL_CPUS),
			   *number = value_of(subject, NUMA_NODE);

	if (list) {
		read_cpu_list(list->text, cpus);
		return true;
	}
	if (!number)
		return false;

	struct near near = near_facts(doctor, &numa_node_type, &number->origin);
	for (const struct numa_node *node; (node = near_next(&near));) {
		if (node->number == number->number) {
			*cpus = node->cpus;
			return true;
		}
	}
	return false;
}

static enum attribute locality(const struct subject *subject)
{
	return value_of(subject, LOCAL_CPUS) ? LOCAL_CPUS : NUMA_NODE;
}

/* Drivers spread their vectors over every node, so it is wrong only if none is near. */
static void judge_affinity(struct doctor *doctor, const struct subject *subject)
{
	static const struct diagnosis far = {
		"rdma/interrupts-far", SEVERITY_WARNING, LAYER_HOST,
		"Write the adapter's local CPUs to each /proc/irq/N/smp_affinity_list, and stop "
		"irqbalance from moving them. Programs that poll are not affected."
	};
	const struct interrupt *example = NULL;
	cpu_set_t local, both;

	if (!find_local_cpus(doctor, subject, &local))
		return;

	struct near near = near_facts(doctor, &interrupt_type, &subject->fact.origin);
	for (const struct interrupt *interrupt; (interrupt = near_next(&near));) {
		bool its = interrupt->device ? interrupt->device == subject : interrupt->of_adapter;

		if (!its || !interrupt->allowed_origin.file)
			continue;
		CPU_AND(&both, &local, &interrupt->allowed);
		if (CPU_COUNT(&both)) {
			check_pass(doctor, far.id, "%s has interrupts on its own NUMA node",
				   subject_label(doctor, subject));
			return;
		}
		example = interrupt;
	}
	if (example)
		finding_cite(doctor,
			     subject_finding(doctor, &far, subject, locality(subject),
					     "has all its interrupts on another NUMA node"),
			     &example->allowed_origin);
}

/* The busy interrupts of one host. */
struct spread {
	struct fact fact;
	const struct interrupt *first;
	bool several_cpus;
};

static FACT_TYPE(spread);

static void judge_spread(struct doctor *doctor)
{
	static const struct diagnosis crowded = {
		"rdma/interrupts-crowded", SEVERITY_WARNING, LAYER_HOST,
		"Give each its own CPU, on the adapter's NUMA node, in /proc/irq/N/smp_affinity_list."
	};

	facts_for_each(doctor, interrupt, interrupt) {
		if (!interrupt->busy)
			continue;

		struct spread *spread = fact_get(doctor, &spread_type,
						 host_key(&interrupt->fact.origin, "").text, NULL);
		spread->first = spread->first ?: interrupt;
		spread->several_cpus |= interrupt->busiest_cpu != spread->first->busiest_cpu;
	}
	facts_for_each(doctor, spread, spread) {
		if (spread->several_cpus)
			check_pass(doctor, crowded.id,
				   "several CPUs serve the adapter's interrupts");
		else if (spread->fact.count >= FEWEST_BUSY_INTERRUPTS)
			finding_add(doctor, &crowded, &spread->first->fact.origin,
				    "CPU %u serves all %" PRIu64
				    " of the adapter's busy interrupts",
				    spread->first->busiest_cpu, spread->fact.count);
	}
}

static void judge_run(struct doctor *doctor, const struct run *run)
{
	static const struct diagnosis far = {
		"rdma/numa", SEVERITY_WARNING, LAYER_HOST,
		"Run it under 'numactl --cpunodebind=N --membind=N', with the adapter's node as N."
	};
	const struct subject *subject =
		port_of_run(doctor, run)
			?: subject_find(doctor, SUBJECT_DEVICE, run->device, &run->fact.origin);
	cpu_set_t local;

	if (!subject)
		return;
	if (run->numa_node.known && value_of(subject, NUMA_NODE) &&
	    run->numa_node.value != number_of(subject, NUMA_NODE))
		subject_finding(doctor, &far, subject, NUMA_NODE,
				"is on NUMA node %g, but the test ran on node %g",
				number_of(subject, NUMA_NODE), run->numa_node.value);
	else if (run->cpu.known && run->cpu.value < CPU_SETSIZE &&
		 find_local_cpus(doctor, subject, &local) &&
		 !CPU_ISSET((size_t)run->cpu.value, &local))
		subject_finding(doctor, &far, subject, locality(subject),
				"is on another NUMA node than CPU %g, where the test ran",
				run->cpu.value);
}

void judge_placement(struct doctor *doctor)
{
	facts_for_each(doctor, subject, subject)
		if (subject->kind != SUBJECT_PORT)
			judge_affinity(doctor, subject);
	judge_spread(doctor);
	facts_for_each(doctor, run, run)
		judge_run(doctor, run);
}
