// SPDX-License-Identifier: GPL-2.0-only
/* Attaches each program of an object to the place that its section names. */
#include <sys/ioctl.h>

#include "kernel/system.h"
#include "kernel/tracepoints.h"
#include "source/attachment.h"
#include "source/object/internal.h"
#include "source/uprobe/file.h"

/* The kernel verifies such a program for one function, and cannot load it without one. */
static bool is_made_for_place(enum bpf_prog_type type)
{
	return type == BPF_PROG_TYPE_TRACING || type == BPF_PROG_TYPE_LSM;
}

static bool is_in_file(const struct bpf_program *program)
{
	return bpf_program__type(program) == BPF_PROG_TYPE_KPROBE &&
	       bpf_program__section_name(program)[0] == 'u';
}

bool program_has_place(const struct bpf_program *program)
{
	const char *place = strchr(bpf_program__section_name(program), '/');
	enum bpf_prog_type type = bpf_program__type(program);

	if (!place || !place[1])
		return false;
	/* A uprobe or a USDT probe needs a file too. */
	if (type == BPF_PROG_TYPE_KPROBE)
		return !is_in_file(program) || strchr(place, ':');
	return type == BPF_PROG_TYPE_TRACEPOINT || type == BPF_PROG_TYPE_RAW_TRACEPOINT ||
	       type == BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE || is_made_for_place(type);
}

static int attach_refuse(const struct bpf_program *program, int error, struct diag *d)
{
	diag_set_errno(d, error, "cannot attach %s to \"%s\"", bpf_program__name(program),
		       bpf_program__section_name(program));
	diag_append(d,
		    error == EOPNOTSUPP ?
			    "; its section must name the place, as SEC(\"kprobe/vfs_read\") does" :
			    "; a ? before its section leaves it out");
	return diag_code(d);
}

int places_choose(struct object *o, struct diag *d)
{
	struct bpf_program *program, *placeless = NULL;
	bool any_placed = false, has_tail_calls = false;
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf)
		has_tail_calls |= bpf_map__type(map) == BPF_MAP_TYPE_PROG_ARRAY;
	bpf_object__for_each_program(program, o->bpf) {
		enum bpf_prog_type type = bpf_program__type(program);
		bool can_be_called = type != BPF_PROG_TYPE_UNSPEC && !is_made_for_place(type);

		if (!bpf_program__autoload(program))
			continue;
		if (program_has_place(program)) {
			any_placed = true;
			continue;
		}
		placeless = placeless ?: program;
		bpf_program__set_autoload(program, has_tail_calls && can_be_called);
	}
	return any_placed || !placeless ? 0 : attach_refuse(placeless, EOPNOTSUPP, d);
}

/*
 * libbpf would put a breakpoint on any instruction, and replace return addresses. So uprobe and
 * USDT programs are resolved and attached as p and r probes are.
 */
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
	for_each_site(site, a) {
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

static int program_resolve(struct file_program *p, const char *section, struct diag *d)
{
	const struct source *source = skip_prefix(section, "usdt") ? &source_usdt : &source_uprobe;
	struct resolver r = { &p->def,	 p->attacher, p->attacher->kernel,
			      &p->arena, .d = d,      &p->resolution };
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
	for_each_attachment(a, &p->resolution)
		if (places_check(a, d))
			return diag_code(d);
	return 0;
}

/* For a USDT program, this only checks that libbpf can attach it. */
static int file_program_attach(struct object *o, struct bpf_program *program,
			       const struct arming *given, struct diag *d)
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
	ret = program_resolve(p, bpf_program__section_name(program), d);
	arming.resolution = &p->resolution;
	for_each_attachment(a, &p->resolution) {
		if (ret || p->def.source != &source_uprobe)
			break;
		a->hook.handover_fd = bpf_program__fd(program);
		a->hook.kind.attach_type = bpf_program__expected_attach_type(program);
		ret = attachment_attach(a, &arming, d);
	}
	/* Nobody follows an object's files, so a lease would only keep a writer waiting. */
	resolution_files_close(&p->resolution);
	return ret;
}

/* libbpf would look for the event in a mounted tracefs, and there may be none. Returns an errno. */
static int tracepoint_attach(struct bpf_program *program, int tracefs_fd, struct bpf_link **out)
{
	int id = event_id(tracefs_fd, strchr(bpf_program__section_name(program), '/') + 1, ".");
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1 };
	int fd __cleanup(fd_close) = id < 0 ? id : perf_open_anywhere(&attr);

	if (fd < 0)
		return -fd;
	*out = bpf_program__attach_perf_event(program, fd);
	if (!*out)
		return errno;
	/* The program runs even while the event is disabled, and perf then has nothing to count. */
	ioctl(fd_take(&fd), PERF_EVENT_IOC_DISABLE, 0);
	return 0;
}

int place_attach(struct object *o, struct bpf_program *program, const struct arming *arming,
		 struct diag *d)
{
	const char *section = bpf_program__section_name(program);
	struct bpf_link **link;
	struct diag cause;
	int error;

	if (is_in_file(program) && file_program_attach(o, program, arming, &cause))
		return diag_fail(d, cause.code, o->use.column, "cannot attach %s to \"%s\": %s",
				 bpf_program__name(program), section, cause.text);
	/* Only libbpf can tell a USDT program where its arguments are. */
	if (is_in_file(program) && !skip_prefix(section, "usdt"))
		return 0;
	link = vec_push(&o->links);
	if (!link)
		return diag_no_memory(d);
	libbpf_log_begin();
	if (bpf_program__type(program) == BPF_PROG_TYPE_TRACEPOINT) {
		error = tracepoint_attach(program, kernel_tracefs(arming->attacher->kernel, d),
					  link);
	} else {
		*link = bpf_program__attach(program);
		error = errno;
	}
	if (*link)
		return 0;
	attach_refuse(program, error, d);
	d->column = o->use.column;
	return libbpf_log_explain(d);
}

void object_detach(struct object *o)
{
	while (o->file_programs) {
		struct file_program *p = o->file_programs;

		o->file_programs = p->next;
		for_each_attachment(a, &p->resolution)
			attachment_detach(a, p->attacher);
		resolution_release(&p->resolution);
		arena_free(&p->arena);
		free(p);
	}
	vec_for_each(link, &o->links)
		bpf_link__destroy(*link);
	vec_free(&o->links);
}
