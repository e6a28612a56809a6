// SPDX-License-Identifier: GPL-2.0-only
/*
 * p and r probes are kprobes: each through a kernel event, or many through one multi link.
 *
 * Kernels differ in their kprobe-multi links. Before Linux 6.14 a link's returns share a pool.
 * Since then the graph tracer makes the hooks, and leaves most of a program's registers unset.
 */
#include <bpf/bpf.h>

#include "bpf/features.h"
#include "kernel/system.h"
#include "source/attachment.h"
#include "source/kprobe/kprobe.h"
#include "source/spots.h"
#include "source/words.h"

/* By default each site has room for the most calls that the kernel allows, unless they are many. */
#define DEFAULT_CALLS_SHARED (64UL * LIMIT_MAXACTIVE)
#define DEFAULT_CALLS_LEAST 1024
/* The sites of a link share their room, and a thread may be inside several of them. */
#define DEFAULT_CALLS_LINKED (8UL * LIMIT_MAXACTIVE)
/* Events are armed and removed one site at a time, with a grace period each. */
#define EVENT_SITES_PREFERRED 16

#define kprobe_of(a) container_of(a, struct kprobe, attachment)

/* The default name is the one that the kernel would give. */
static void kprobe_name_print(const struct definition *def, struct text *out)
{
	if (!def->target || is_glob(def->target) || def->lines.kind)
		qualified_place_print(def, out);
	else
		text_printf(out, "%s%s%s_%llu", def->qualifier ?: "", def->qualifier ? "_" : "",
			    def->target, def->offset);
}

static int argument_refuse(struct checker *c, u32 slot, int column, struct operand *out)
{
	return check_fail(
		c, column,
		"arguments are known only at a function's entry; at an offset use registers");
}

static int kprobe_site_add(struct resolver *r, struct site *site, struct site_context *context)
{
	if (!context->spot && !kernel_entry_describe(r, site, context))
		return 0;
	context->traits |= SITE_HAS_REGISTERS | SITE_HAS_ADDRESS;
	context->argument = site->offset > ARCH_ENTRY_SLACK ? argument_refuse : register_argument;
	context->link = register_link(!site->offset && !r->def->is_return);
	if (r->def->is_return) {
		context->traits |= SITE_HAS_CALLER;
		context->result = &register_result;
	} else if (!site->offset) {
		context->traits |= SITE_AT_ENTRY;
	}
	return (site->line ? 0 : function_remarks_add(r, site->name)) ?: site_add(r, site, context);
}

static int kprobe_resolve(struct resolver *r)
{
	return feature_require(r->kernel, FEATURE_KPROBES, r->d) ?:
		       kernel_spots_resolve(r, kprobe_site_add, false);
}

size_t return_pool_bytes(const struct attacher *attacher, size_t functions)
{
	size_t cpus = attacher->maps->host->cpu_count;
	size_t slots = max(functions, 1) * cpus * SLOTS_PER_FUNCTION_AND_CPU;

	if (!feature_exists(attacher->kernel, FEATURE_RETURN_POOL))
		return 0;
	if (!feature_exists(attacher->kernel, FEATURE_OBJPOOL))
		return slots * RETURN_SLOT_BYTES;
	/* Each CPU's part of an objpool can hold all of the slots, rounded up to a power of two. */
	return slots * RETURN_SLOT_BYTES + (cpus * sizeof(u64) << (64 - __builtin_clzl(slots - 1)));
}

/* Tells whether a link's program gets all the registers that the plan reads. */
static bool multi_has_registers(struct kernel *kernel, const struct plan *plan, bool is_return)
{
	u64 given = REGISTER_BIT(ARCH_IP) | REGISTER_BIT(ARCH_FP);

	given |= is_return ? REGISTER_BIT(ARCH_RETVAL) : REGISTER_BIT(ARCH_SP);
	for (u32 i = 0; !is_return && i < ARCH_REGISTER_ARGS; i++)
		given |= REGISTER_BIT(arch_argument_offset(i));
	return !(plan->registers & ~given) || feature_exists(kernel, FEATURE_RETURN_POOL);
}

int return_frame_correct(struct kernel *kernel, struct hook *hook, struct diag *d)
{
	static const struct node context = { .kind = NODE_CONTEXT };
	/* The verifier lets us compute with a pointer once it has been swapped. */
	static const struct node swapped = { NODE_SWAP, &context, .size = 8 };
	static const struct node address = { NODE_SWAP, &swapped, .size = 8 };

	if (feature_exists(kernel, FEATURE_RETURN_POOL))
		return 0;
	if (feature_require(kernel, FEATURE_RETURN_FRAME, d))
		return diag_code(d);
	hook->return_frame_bias = (int)feature_value(kernel, FEATURE_RETURN_FRAME);
	if (hook->return_frame_bias)
		hook->return_frame = &address;
	return 0;
}

/* A link's pool of returns grows with its functions, so a link with few repeats them. */
static size_t linked_count(const struct attachment *a, const struct attacher *attacher)
{
	size_t slots_each = (size_t)attacher->maps->host->cpu_count * SLOTS_PER_FUNCTION_AND_CPU;

	if (!a->def->is_return || a->def->maxactive ||
	    !feature_exists(attacher->kernel, FEATURE_RETURN_POOL))
		return a->site_count;
	return max(a->site_count, DEFAULT_CALLS_LINKED / slots_each);
}

static bool wants_multi(const struct attachment *a, const struct attacher *attacher)
{
	const struct definition *def = a->def;
	/* The link shares this many return slots among its sites. */
	size_t slots = a->site_count * attacher->maps->host->cpu_count * SLOTS_PER_FUNCTION_AND_CPU;
	size_t least = def->is_return ? (def->maxactive ?: DEFAULT_CALLS_LEAST) : 0;

	return a->site_count > EVENT_SITES_PREFERRED && !def->clauses.actions.run_object &&
	       !a->sites[0].variant && !def->offset && slots >= least &&
	       feature_exists(attacher->kernel, FEATURE_MULTI) &&
	       multi_has_registers(attacher->kernel, a->plan, def->is_return);
}

static bool is_multi(const struct attachment *a)
{
	return a->hook.kind.attach_type == BPF_TRACE_KPROBE_MULTI;
}

static int kprobe_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	static const struct node bias = { NODE_CONSTANT, .number = ARCH_KPROBE_IP_BIAS };
	static const struct node probed = { NODE_ARITHMETIC, &register_ip, &bias,
					    .opcode = BPF_SUB };
	static const struct node function = { NODE_CONTEXT_HELPER, .number = BPF_FUNC_get_func_ip };
	size_t share = DEFAULT_CALLS_SHARED / (resolution_site_count(arming->resolution) ?: 1);

	kprobe_of(a)->maxactive = a->def->maxactive;
	if (a->def->is_return && !a->def->maxactive)
		kprobe_of(a)->maxactive = min(max(share, DEFAULT_CALLS_LEAST), LIMIT_MAXACTIVE);
	a->hook = register_hook();
	if (wants_multi(a, arming->attacher)) {
		struct kernel *kernel = arming->attacher->kernel;
		int ret = plan_needs_entry(a->plan) ? return_frame_correct(kernel, &a->hook, d) : 0;

		/* Events serve instead where a link's returns could not find their entries. */
		if (ret && ret != -EOPNOTSUPP)
			return ret;
		if (!ret)
			a->hook.kind.attach_type = a->hook.entry_attach_type =
				BPF_TRACE_KPROBE_MULTI;
	}
	a->hook.site = a->def->is_return || is_multi(a) ? &function : &probed;
	a->hook.site_in_record = true;
	a->hook.has_one_site = a->site_count == 1;
	/* Returns are unwound in the reverse order of their entries. */
	a->hook.runs_before_earlier = !a->def->is_return;
	a->hook.caller = &register_ip;
	return 0;
}

size_t kprobe_sites_bytes(const struct attachment *a, const struct attacher *attacher)
{
	size_t count = a->site_count, slot_bytes = RETURN_SLOT_BYTES;

	if (is_multi(a))
		return count * MULTI_SITE_BYTES +
		       (a->def->is_return ? return_pool_bytes(attacher, linked_count(a, attacher)) :
					    0);
	if (a->def->is_return && feature_exists(attacher->kernel, FEATURE_OBJPOOL))
		slot_bytes += attacher->maps->host->cpu_count * sizeof(u64);
	return count * (SITE_BYTES + kprobe_of(a)->maxactive * slot_bytes);
}

static const char *refusal_text(int error)
{
	if (error == EILSEQ)
		return "is not at the start of an instruction";
	if (error == EINVAL)
		return "is where the kernel allows no probe: on its blacklist, notrace, or an instruction that it patches";
	if (error == ENOENT)
		return "is no longer in the kernel";
	if (error == EBUSY)
		return "is held by a live patch or another tracer";
	return strerrordesc_np(error) ?: "was refused";
}

/* Adds a site to the owner's events. The first settles how many fields this kernel can take. */
static int site_define(struct kprobe *owner, const struct attacher *attacher,
		       const struct site *site, bool is_first)
{
	struct event_group *g = attacher->events;
	int ret;

	if (site->by_address && !g->text_start)
		g->text_start = symbol_named(attacher->kernel, "_stext").address;
	if (is_first)
		owner->event_fields = FIELDS_ALL;
	for (;; owner->event_fields++) {
		struct text fields __cleanup(text_free) = {};
		bool may_be_fields;

		kprobe_fields_print(owner->attachment.plan, owner->event_fields, &fields);
		ret = kprobe_define(g, &owner->event, site, owner->maxactive, text_string(&fields));
		may_be_fields = ret == -EINVAL || ret == -E2BIG || ret == -ENOENT;
		if (!is_first || !may_be_fields || owner->event_fields == FIELDS_NONE)
			break;
	}
	if (ret || !owner->entry_event.text[0])
		return ret;
	return kprobe_define(g, &owner->entry_event, site, 0, "");
}

static int sites_define(struct attachment *a, struct kprobe *owner, const struct attacher *attacher,
			struct diag *d)
{
	struct text name __cleanup(text_free) = {};
	bool any = false;
	int error = 0;

	for_each_site(site, a) {
		int ret;

		if (load_acquire(attacher->cancelled))
			return diag_fail(d, EINTR, 0, "interrupted");
		ret = site_define(owner, attacher, site, !any && owner == kprobe_of(a));
		site->refusal = ret ? refusal_text(-ret) : NULL;
		error = error ?: -ret;
		any |= !ret;
	}
	if (any)
		return 0;
	if (error != EILSEQ && error != EINVAL && error != ENOENT && error != EBUSY)
		return system_refused(d, error, "the kernel refused the kprobe");
	site_print(a->sites, &name);
	return target_fail(a->def, d, error == EILSEQ ? EINVAL : error, "%s %s", text_string(&name),
			   refusal_text(error));
}

static int events_define(struct attachment *a, const struct attacher *attacher,
			 struct event_path path, struct diag *d)
{
	struct kprobe *k = kprobe_of(a);

	k->event = path;
	if (plan_needs_entry(a->plan))
		k->entry_event = kprobe_path(attacher->events, NULL);
	return sites_define(a, k, attacher, d);
}

static bool concerns_modules(const struct attachment *a)
{
	for_each_site(site, a)
		if (site->qualifier)
			return true;
	return a->uses.count;
}

/* What concerns a module shares no event, so that it can be replaced while the rest records. */
static int kprobe_join(struct attachment *a, const struct arming *arming, struct diag *d)
{
	a->hosted = false;
	if (concerns_modules(a) || a->site_count > EVENT_SITES_PREFERRED)
		return 0;
	for (const struct attachment *host = arming->earlier; host != a; host = host->later) {
		if (kprobe_of(host)->event.text[0] && !concerns_modules(host) &&
		    attachment_suits(host, a->plan, a->sites)) {
			a->hosted = true;
			return sites_define(a, kprobe_of(host), arming->attacher, d);
		}
	}
	return 0;
}

int kprobe_check(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct event_group *g = arming->attacher->events;

	if (arming->name && !arming->earlier_count &&
	    kprobe_path_check(g, a->def, kprobe_path(g, arming->name), d))
		return diag_code(d);
	/* Among many sites some will work, and asking about all would take long. */
	if (a->site_count > EVENT_SITES_PREFERRED)
		return 0;
	return events_define(a, arming->attacher, kprobe_path(g, NULL), d);
}

static int multi_link(struct attachment *a, int program_fd, bool at_return, size_t count)
{
	u64 *addresses = calloc(count, sizeof(*addresses));
	struct multi_link link = { BPF_TRACE_KPROBE_MULTI, at_return, count, .places = addresses };

	if (!addresses)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		addresses[i] = a->sites[i % a->site_count].address;
	kprobe_of(a)->multi_fd = multi_link_make(program_fd, &link);
	free(addresses);
	return link_add(a, kprobe_of(a)->multi_fd);
}

/* The entry is attached first, so that every return that is seen has had one. */
static int kprobe_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct event_group *g = arming->attacher->events;
	struct kprobe *k = kprobe_of(a);
	struct event_path path = kprobe_path(g, arming->name);
	int ret;

	if (is_multi(a)) {
		ret = a->entry_fd < 0 ? 0 : multi_link(a, a->entry_fd, false, a->site_count);
		if (!ret)
			ret = multi_link(a, a->main_fd, a->def->is_return,
					 linked_count(a, arming->attacher));
		return ret ? system_refused(d, ret, "the kernel refused the kprobes") : 0;
	}
	/* All but a probe's first event have a number, which after a renewal may be taken. */
	for (size_t number = arming->earlier_count + 1; number > 1; number++) {
		path = kprobe_path(g, path_format("%.55s__%zu", arming->name, number));
		if (kprobe_id(g, &path) < 0)
			break;
	}
	a->follows_names = true;
	ret = kprobe_path_check(g, a->def, path, d) ?: events_define(a, arming->attacher, path, d);
	if (ret)
		return ret;
	if (a->entry_fd >= 0)
		ret = event_attach(a, kprobe_id(g, &k->entry_event), a->entry_fd);
	ret = ret ?: event_attach(a, kprobe_id(g, &k->event), a->main_fd);
	return ret ? attach_refused(d, ret, "cannot arm the kprobe") : 0;
}

static void kprobe_detach(struct attachment *a, const struct attacher *attacher)
{
	kprobe_remove(attacher->events, &kprobe_of(a)->event);
	kprobe_remove(attacher->events, &kprobe_of(a)->entry_event);
	kprobe_of(a)->multi_fd = 0;
}

u64 kprobe_missed(const struct attachment *a, const char *event_misses)
{
	/* This is struct bpf_link_info as of Linux 6.7. Older kernels leave "missed" at 0. */
	struct {
		u32 type, id, program_id;
		u64 addresses;
		u32 count, flags;
		u64 missed;
	} info = {};
	const struct kprobe *k = kprobe_of(a);
	u32 size = sizeof(info);

	if (k->multi_fd <= 0)
		return kprobe_misses(event_misses, &k->event);
	return bpf_obj_get_info_by_fd(k->multi_fd, &info, &size) ? 0 : info.missed;
}

static void kprobe_sites_print(const struct attachment *a, struct text *out)
{
	const struct kprobe *k = kprobe_of(a);

	functions_sites_print(a, out);
	if (k->multi_fd > 0)
		text_puts(out, "note these sites share a kprobe-multi link, "
			       "and have no kernel event for perf\n");
	else if (k->event.text[0] && !a->sites->line &&
		 !streq(strchr(k->event.text, '/') + 1, a->def->name))
		text_printf(out, "note these sites have a kernel event of their own, %s\n",
			    k->event.text);
}

const struct source source_kprobe = {
	.letter = 'p',
	.return_letter = 'r',
	.traits = SOURCE_OF_FUNCTIONS | SOURCE_SHARES_PROGRAMS | SOURCE_RENEWS |
		  SOURCE_ENTERS_LOADS,
	.help = "p entry  r return",
	.example = "FUNCTION",
	.run_section = "kprobe",
	.run_type = BPF_PROG_TYPE_KPROBE,
	.attachment_size = sizeof(struct kprobe),
	.parse = functions_parse,
	.print = qualified_place_print,
	.name_print = kprobe_name_print,
	.resolve = kprobe_resolve,
	.join = kprobe_join,
	.prepare = kprobe_prepare,
	.check = kprobe_check,
	.attach = kprobe_attach,
	.detach = kprobe_detach,
	.sites_bytes = kprobe_sites_bytes,
	.missed = kprobe_missed,
	.sites_print = kprobe_sites_print,
};
