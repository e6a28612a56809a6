// SPDX-License-Identifier: GPL-2.0-only
/* Attaches each program of an object to the place that its section names. */
#include <sys/ioctl.h>

#include "kernel/system.h"
#include "kernel/tracepoints.h"
#include "source/object/internal.h"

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

static void attach_refuse(const struct bpf_program *program, int error, struct diag *d)
{
	diag_set_errno(d, error, "cannot attach %s to \"%s\"", bpf_program__name(program),
		       bpf_program__section_name(program));
	if (error == EOPNOTSUPP)
		diag_append(d,
			    "; its section must name the place, as SEC(\"kprobe/vfs_read\") does");
	else
		diag_append(d, "; a ? before its section leaves it out");
}

static bool may_be_tail_called(const struct object *o, const struct bpf_program *program)
{
	enum bpf_prog_type type = bpf_program__type(program);
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf)
		if (bpf_map__type(map) == BPF_MAP_TYPE_PROG_ARRAY)
			return type != BPF_PROG_TYPE_UNSPEC && !is_made_for_place(type);
	return false;
}

int places_choose(struct object *o, struct diag *d)
{
	struct bpf_program *program, *placeless = NULL;
	bool any_placed = false;

	bpf_object__for_each_program(program, o->bpf) {
		if (!bpf_program__autoload(program))
			continue;
		if (program_has_place(program)) {
			any_placed = true;
			continue;
		}
		placeless = placeless ?: program;
		bpf_program__set_autoload(program, may_be_tail_called(o, program));
	}
	if (any_placed || !placeless)
		return 0;
	attach_refuse(placeless, EOPNOTSUPP, d);
	return diag_code(d);
}

/* libbpf would look for the event in a mounted tracefs, and there may be none. */
static struct bpf_link *tracepoint_attach(struct bpf_program *program, int tracefs_fd)
{
	const char *event = strchr(bpf_program__section_name(program), '/');
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .disabled = 1 };
	int id = event_id(tracefs_fd, event + 1, ".");
	struct bpf_link *link;
	int fd, error;

	attr.config = id;
	fd = id < 0 ? id : perf_open_anywhere(&attr);
	if (fd < 0) {
		errno = -fd;
		return NULL;
	}
	link = bpf_program__attach_perf_event(program, fd);
	error = errno;
	/* The program runs even while the event is disabled, and perf then has nothing to count. */
	if (link)
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	else
		close(fd);
	errno = error;
	return link;
}

int place_attach(struct object *o, struct bpf_program *program, const struct arming *arming,
		 struct diag *d)
{
	const char *section = bpf_program__section_name(program);
	struct bpf_link **link;
	struct diag cause;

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
	if (bpf_program__type(program) == BPF_PROG_TYPE_TRACEPOINT)
		*link = tracepoint_attach(program, kernel_tracefs(arming->attacher->kernel, d));
	else
		*link = bpf_program__attach(program);
	if (*link)
		return 0;
	attach_refuse(program, errno, d);
	libbpf_log_explain(d);
	d->column = o->use.column;
	return diag_code(d);
}

void object_detach(struct object *o)
{
	file_programs_detach(o);
	vec_for_each(link, &o->links)
		bpf_link__destroy(*link);
	vec_free(&o->links);
}
