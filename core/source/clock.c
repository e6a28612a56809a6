// SPDX-License-Identifier: GPL-2.0-only
/* A c probe samples each CPU at a steady rate. */
#include "base/number.h"
#include "kernel/system.h"
#include "source/registers.h"
#include "source/words.h"

#define CLOCK_HZ_MAX 100000

struct clock {
	struct attachment attachment;
	int *fds; /* a perf event for each CPU; NULL unless the clock is attached */
	int failed_cpu, failure; /* the last CPU that came and got no event, and the errno; or 0 */
};

static struct clock *clock_of(struct attachment *a)
{
	return container_of(a, struct clock, attachment);
}

static int clock_parse(struct definition *def, char *word, struct diag *d)
{
	if (suffix_cut(word, "hz") && number_parse(word, &def->offset) && def->offset &&
	    def->offset <= CLOCK_HZ_MAX)
		return 0;
	return target_fail(def, d, EINVAL,
			   "a clock's target is a rate from 1hz to the limit of %dhz, such as 99hz",
			   CLOCK_HZ_MAX);
}

static void clock_print(const struct definition *def, struct text *out)
{
	text_printf(out, "%lluhz", def->offset);
}

static int clock_resolve(struct resolver *r)
{
	const char *name = arena_printf(r->arena, "%lluhz", r->def->offset);
	struct site_context context = { name, .traits = SITE_HAS_REGISTERS | SITE_HAS_ADDRESS };

	if (!name)
		return diag_no_memory(r->d);
	return site_add(r, &(struct site){ .name = name }, &context);
}

static int clock_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	a->hook = (struct hook){ .is_about_task = true,
				 .kind.type = BPF_PROG_TYPE_PERF_EVENT,
				 .site = &register_ip };
	return 0;
}

static int clock_start(struct attachment *a, int cpu)
{
	const struct actions *actions = &a->def->clauses.actions;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NSEC_PER_SEC / a->def->offset,
	};
	int *fd = &clock_of(a)->fds[cpu];

	if (actions->one_cpu && actions->cpu != (u64)cpu)
		return 0;
	*fd = perf_program_set(perf_open(&attr, -1, cpu), a->main_fd);
	return min(*fd, 0);
}

static int clock_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	int count = arming->attacher->maps->host->cpu_count, ret = 0;
	int *fds = malloc(count * sizeof(*fds));

	if (!fds)
		return diag_no_memory(d);
	clock_of(a)->fds = memset(fds, -1, count * sizeof(*fds));
	for (int cpu = 0; !ret && cpu < count; cpu++)
		if (arming->attacher->online[cpu])
			ret = clock_start(a, cpu);
	return ret ? system_refused(d, ret, "cannot start the clock") : 0;
}

static void clock_detach(struct attachment *a, const struct attacher *attacher)
{
	struct clock *clock = clock_of(a);

	for (int cpu = 0; clock->fds && cpu < attacher->maps->host->cpu_count; cpu++)
		fd_close(&clock->fds[cpu]);
	free(clock->fds);
	clock->fds = NULL;
}

static void clock_cpu_changed(struct attachment *a, const struct attacher *attacher, int cpu)
{
	int ret;

	if (!clock_of(a)->fds)
		return;
	/* A per-CPU perf event stays dead when its CPU returns. */
	fd_close(&clock_of(a)->fds[cpu]);
	ret = attacher->online[cpu] ? clock_start(a, cpu) : 0;
	/* A CPU that has gone again gives ENODEV, and has no samples to lose. */
	if (!ret || ret == -ENODEV)
		return;
	store_release(&clock_of(a)->failed_cpu, cpu);
	store_release(&clock_of(a)->failure, -ret);
}

static void clock_notes_print(const struct attachment *a, struct text *out)
{
	const struct clock *clock = container_of(a, struct clock, attachment);
	int failure = load_acquire(&clock->failure);

	if (failure)
		text_printf(out, "note CPU %d was not sampled after it came online: %s\n",
			    load_acquire(&clock->failed_cpu), strerror(failure));
}

const struct source source_clock = {
	.letter = 'c',
	.traits = SOURCE_ONE_TARGET | SOURCE_SAMPLES | SOURCE_RENEWS,
	.help = "c clock",
	.example = "99hz",
	.attachment_size = sizeof(struct clock),
	.parse = clock_parse,
	.print = clock_print,
	.resolve = clock_resolve,
	.prepare = clock_prepare,
	.attach = clock_attach,
	.detach = clock_detach,
	.cpu_changed = clock_cpu_changed,
	.notes_print = clock_notes_print,
};
