// SPDX-License-Identifier: GPL-2.0-only
/*
 * An object's uprobe and USDT programs. libbpf would put a breakpoint on any instruction, and
 * replace return addresses, so these are resolved and attached as p and r probes are.
 */
#include "source/attachment.h"
#include "source/object/internal.h"
#include "source/uprobe/file.h"

struct file_program {
	struct file_program *next;
	const struct attacher *attacher;
	struct arena arena;
	struct definition def;
	struct resolution resolution;
};

/* Refuses a moved breakpoint that hides an argument or its memory: the program may read any. */
static int places_check(const struct attachment *a, struct diag *d)
{
	u64 arguments = 0;

	for (u32 slot = 0; slot < ARCH_REGISTER_ARGS; slot++)
		arguments |= REGISTER_BIT(arch_argument_offset(slot));
	for (const struct site *site = a->sites; site < a->sites + a->site_count; site++) {
		const struct user_place *place = site->place;

		if (!a->def->is_return && (place->has_stored || (place->changed & arguments)))
			return diag_fail(
				d, EINVAL, 0,
				"no probe can go on the first instruction of %s, which changes what the program may read",
				site->name);
		if (place->lacks_base)
			return diag_fail(
				d, EINVAL, 0,
				"the note of %s has no base, and libbpf would misplace it; use a u probe",
				site->name);
	}
	return 0;
}

static int program_resolve(struct file_program *p, const char *section,
			   const struct attacher *attacher, struct diag *d)
{
	const struct source *source = skip_prefix(section, "usdt") ? &source_usdt : &source_uprobe;
	struct resolver r = { &p->def,	 attacher, attacher->kernel,
			      &p->arena, d,	   .result = &p->resolution };
	char *target = arena_strdup(&p->arena, strchr(section, '/') + 1);

	p->def = (struct definition){ source, skip_prefix(section, "uretprobe"), .name = "",
				      .omits_clones = true };
	if (skip_prefix(section, "uprobe.session"))
		return diag_fail(
			d, EOPNOTSUPP, 0,
			"a session replaces return addresses; use a uprobe and a uretprobe");
	if (!target || !(target = source->expand(target, &p->arena)))
		return diag_no_memory(d);
	if (source->parse(&p->def, target, d) || source->resolve(&r))
		return diag_code(d);
	if (r.first_refusal.code && (source == &source_usdt || !p->resolution.attachment_count))
		return sites_refuse(&r);
	for (size_t i = 0; i < p->resolution.attachment_count; i++)
		if (places_check(p->resolution.attachments[i], d))
			return diag_code(d);
	return 0;
}

int file_program_attach(struct object *o, struct bpf_program *program, const struct arming *given,
			struct diag *d)
{
	struct file_program *p = calloc(1, sizeof(*p));
	struct arming arming = *given;
	int ret;

	if (!p)
		return diag_no_memory(d);
	*p = (struct file_program){ o->file_programs, arming.attacher,
				    .resolution = { .calls = CALLS_INIT,
						    .file = PROBED_FILE_INIT } };
	o->file_programs = p;
	ret = program_resolve(p, bpf_program__section_name(program), arming.attacher, d);
	arming.resolution = &p->resolution;
	for (size_t i = 0;
	     !ret && p->def.source == &source_uprobe && i < p->resolution.attachment_count; i++) {
		struct attachment *a = p->resolution.attachments[i];

		a->hook.handover_fd = bpf_program__fd(program);
		a->hook.kind.attach_type = bpf_program__expected_attach_type(program);
		ret = attachment_attach(a, &arming, d);
	}
	/* Nobody follows an object's files, so a lease would only keep a writer waiting. */
	resolution_files_close(&p->resolution);
	return ret;
}

void file_programs_detach(struct object *o)
{
	while (o->file_programs) {
		struct file_program *p = o->file_programs;

		o->file_programs = p->next;
		for (size_t i = 0; i < p->resolution.attachment_count; i++)
			attachment_detach(p->resolution.attachments[i], p->attacher);
		resolution_release(&p->resolution);
		arena_free(&p->arena);
		free(p);
	}
}
