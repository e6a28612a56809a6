// SPDX-License-Identifier: GPL-2.0-only
/* A c probe samples each CPU by the clock, or by another of perf's events. */
#include "base/number.h"
#include "kernel/system.h"
#include "source/sampler.h"
#include "source/words.h"

#define CLOCK_HZ_MAX 100000
#define RATE_LIMIT_FILE "/proc/sys/kernel/perf_event_max_sample_rate"

/* These are perf's names, by type and in the order of their numbers. */
static const char *const events[][PERF_COUNT_HW_MAX] = {
	[PERF_TYPE_HARDWARE] = { "cycles cpu-cycles", "instructions", "cache-references",
				 "cache-misses", "branches branch-instructions", "branch-misses",
				 "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend",
				 "ref-cycles" },
	[PERF_TYPE_SOFTWARE] = { "cpu-clock", NULL, "page-faults faults", "context-switches cs",
				 "cpu-migrations migrations", "minor-faults", "major-faults",
				 "alignment-faults", "emulation-faults" },
};

static int event_find(const struct definition *def, struct perf_event_attr *attr, struct diag *d)
{
	const char *name = def->target ?: "cpu-clock";

	*attr = (struct perf_event_attr){ PERF_TYPE_RAW, .sample_period = def->offset,
					  .freq = def->is_frequency };
	if (name[0] == 'r' && name[1] && !name[1 + strspn(name + 1, "0123456789abcdef")]) {
		attr->config = strtoull(name + 1, NULL, 16);
		return 0;
	}
	target_fail(def, d, ENOENT, "no event \"%s\"; there are rHEX", name);
	for (attr->type = 0; attr->type < ARRAY_SIZE(events); attr->type++) {
		for (attr->config = 0; attr->config < ARRAY_SIZE(*events); attr->config++) {
			const char *names = events[attr->type][attr->config];

			if (names && word_is_in(name, names))
				return 0;
			diag_append(d, "%s%s", names ? " " : "", names ?: "");
		}
	}
	return diag_code(d);
}

static bool is_clock(const struct definition *def)
{
	return !def->target || streq(def->target, "cpu-clock");
}

static int clock_parse(struct definition *def, char *word, struct diag *d)
{
	char *number = qualifier_cut(def, word, "/");

	def->target = def->qualifier;
	def->qualifier = NULL;
	def->is_frequency = suffix_cut(number, "hz");
	if (!number_parse(number, &def->offset) || (s64)def->offset <= 0 ||
	    (def->is_frequency ? def->offset > CLOCK_HZ_MAX : is_clock(def)))
		return target_fail(
			def, d, EINVAL,
			"a clock's target is a rate from 1hz to the limit of %dhz, such as 99hz; "
			"another event takes a rate or a count, as in page-faults/100",
			CLOCK_HZ_MAX);
	return event_find(def, &(struct perf_event_attr){}, d);
}

static void clock_print(const struct definition *def, struct text *out)
{
	text_printf(out, "%s%s%llu%s", def->target ?: "", def->target ? "/" : "", def->offset,
		    def->is_frequency ? "hz" : "");
}

static int period_check(struct checker *c, size_t i, int column, struct operand *out)
{
	/* In a struct bpf_perf_event_data, the period follows the registers. */
	*out = operand_of_number(node_context_word(c->arena, ARCH_REGISTERS_SIZE, 8),
				 type_decimal(8, false));
	return 0;
}

static int clock_resolve(struct resolver *r)
{
	static const char *fields[] = { "period" };
	struct site_context context = { .traits = SITE_HAS_REGISTERS | SITE_HAS_ADDRESS,
					.fields = fields,
					.field_count = 1,
					.field = period_check };
	struct perf_event_attr attr;
	struct text name __cleanup(text_free) = {};

	event_find(r->def, &attr, r->d);
	if (attr.type != PERF_TYPE_SOFTWARE || is_clock(r->def))
		context.own_trap = IN_INTERRUPT;
	clock_print(r->def, &name);
	context.name = text_string(&name);
	return site_add(r, &(struct site){ .name = context.name }, &context);
}

static int clock_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct perf_event_attr *attr = &sampler_of(a)->attr;

	event_find(a->def, attr, d);
	if (is_clock(a->def)) {
		attr->sample_period = NSEC_PER_SEC / a->def->offset;
		attr->freq = 0;
	}
	return sampler_prepare(a, arming, d);
}

static int clock_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct definition *def = a->def;
	int ret = sampler_open_cpus(a, arming->attacher);
	long most = system_number(RATE_LIMIT_FILE);

	if (ret == -ENOENT || ret == -EOPNOTSUPP)
		return target_fail(
			def, d, EOPNOTSUPP,
			"this machine has no counter that can sample %s; a virtual machine often has none",
			def->target ?: "the clock");
	if (ret == -ENOSPC)
		return target_fail(def, d, EBUSY, "the processor's counters are all in use");
	if (ret == -EINVAL && def->is_frequency && def->offset > (u64)most)
		return target_fail(def, d, E2BIG,
				   "the rate is past the limit of %ldhz in " RATE_LIMIT_FILE, most);
	return ret ? system_refused(d, ret, "cannot start the clock") : 0;
}

const struct source source_clock = {
	.letter = 'c',
	.traits = SOURCE_ONE_TARGET | SOURCE_SAMPLES | SOURCE_RENEWS,
	.help = "c clock",
	.example = "99hz",
	.attachment_size = sizeof(struct sampler),
	.parse = clock_parse,
	.print = clock_print,
	.resolve = clock_resolve,
	.prepare = clock_prepare,
	.attach = clock_attach,
	SAMPLER_OPERATIONS,
};
