// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include "base/escape.h"
#include "kernel/system.h"
#include "kernel/tracepoints.h"
#include "source/object/internal.h"

#define LOG_SIZE (16 << 20)

/* Points a refusal at the object's path. */
static int at_path(const struct object *o, struct diag *d)
{
	d->column = o->use.column;
	return diag_code(d);
}

static int run_choose(struct object *o, struct diag *d)
{
	const struct object_use *use = &o->use;
	struct bpf_program *program;

	o->run = bpf_object__find_program_by_name(o->bpf, use->program);
	if (!o->run) {
		diag_set(d, ENOENT, 0, "%s has no program \"%s\"; it has", use->path, use->program);
		bpf_object__for_each_program(program, o->bpf)
			diag_append(d, " %s", bpf_program__name(program));
		return -ENOENT;
	}
	if (bpf_program__type(o->run) != use->type)
		return diag_fail(d, EINVAL, 0, "to run on this probe, %s must be in SEC(\"%s\")",
				 use->program, use->section);
	bpf_object__for_each_program(program, o->bpf)
		bpf_program__set_autoload(program, program == o->run);
	return 0;
}

static int image_read(struct object *o, struct diag *d)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "tracefs");

	o->bpf = bpf_object__open_mem(o->image.data, o->image.length, &options);
	if (!o->bpf) {
		diag_set_errno(d, errno, "cannot read %s", o->use.path);
		libbpf_log_explain(d);
		return diag_code(d);
	}
	if (!bpf_object__next_program(o->bpf, NULL))
		return diag_fail(d, EINVAL, 0, "%s has no program; give each a SEC(...)",
				 o->use.path);
	return o->use.program ? run_choose(o, d) : 0;
}

static void image_forget(struct object *o)
{
	bpf_object__close(o->bpf);
	o->bpf = NULL;
	o->run = NULL;
}

int object_open(const struct object_use *use, const struct instance_maps *maps, struct arena *arena,
		struct object **out, struct diag *d)
{
	struct object *o = arena_new(arena, struct object);

	if (!o)
		return diag_no_memory(d);
	*o = (struct object){ .use = *use, .maps = maps, .arena = arena };
	if (object_link(o, d) || image_read(o, d) || calls_find(o, d)) {
		object_close(o);
		return at_path(o, d);
	}
	*out = o;
	return 0;
}

void object_detach(struct object *o)
{
	vec_for_each(link, &o->links)
		bpf_link__destroy(*link);
	vec_free(&o->links);
}

void object_close(struct object *o)
{
	if (!o)
		return;
	object_detach(o);
	image_forget(o);
	text_free(&o->image);
}

struct layout *object_layouts(const struct object *o, size_t *count)
{
	*count = o->call_count;
	return o->layouts;
}

static int programs_prepare(struct object *o, char *log)
{
	struct bpf_program *program;
	struct bpf_map *map;
	int ret;

	bpf_object__for_each_program(program, o->bpf) {
		ret = result_force(program);
		if (ret)
			return ret;
		ret = bpf_program__set_log_buf(program, log, LOG_SIZE);
		if (ret)
			return ret;
	}
	/* A pinned map would outlast the mount. */
	bpf_object__for_each_map(map, o->bpf) {
		ret = bpf_map__set_pin_path(map, NULL);
		if (ret)
			return ret;
	}
	return 0;
}

static int programs_load(struct object *o, struct diag *d)
{
	char *log = calloc(1, LOG_SIZE);
	int ret;

	if (!log)
		return diag_no_memory(d);
	libbpf_log_begin();
	calls_prepare(o);
	ret = programs_prepare(o, log);
	if (!ret)
		ret = bpf_object__load(o->bpf);
	if (ret && *log) {
		diag_set(d, EINVAL, 0, "the verifier rejected a program of %s:", o->use.path);
		verifier_log_explain(log, d);
	} else if (ret) {
		system_refused(d, ret, "cannot load the object");
		libbpf_log_explain(d);
	}
	free(log);
	return ret ? diag_code(d) : 0;
}

int object_load(struct object *o, const struct object_spec *spec, struct diag *d)
{
	struct bodies bodies = {};
	bool failed;

	/* The first reading was for the layouts, without which the bodies cannot be made. */
	image_forget(o);
	failed = bodies_insert(o, spec, &bodies, d) || image_read(o, d) || programs_load(o, d);
	bodies_free(&bodies);
	text_free(&o->image);
	return failed ? at_path(o, d) : 0;
}

int object_run_fd(const struct object *o)
{
	return o->run ? bpf_program__fd(o->run) : -1;
}

/* libbpf would look for the event in a mounted tracefs, and there may be none. */
static struct bpf_link *tracepoint_attach(struct bpf_program *program, int tracefs_fd)
{
	const char *event = strchr(bpf_program__section_name(program), '/');
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .disabled = 1 };
	int id = event ? event_id(tracefs_fd, event + 1, ".") : -EOPNOTSUPP;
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
	/* The program runs all the same, and perf has nothing to count. */
	if (link)
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	else
		close(fd);
	errno = error;
	return link;
}

int object_attach(struct object *o, struct kernel *kernel, struct diag *d)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, o->bpf) {
		struct bpf_link **link;

		if (!bpf_program__autoload(program))
			continue;
		link = vec_push(&o->links);
		if (!link)
			return diag_no_memory(d);
		libbpf_log_begin();
		if (bpf_program__type(program) == BPF_PROG_TYPE_TRACEPOINT)
			*link = tracepoint_attach(program, kernel_tracefs(kernel, d));
		else
			*link = bpf_program__attach(program);
		if (*link)
			continue;
		diag_set_errno(d, errno, "cannot attach %s to \"%s\"", bpf_program__name(program),
			       bpf_program__section_name(program));
		if (d->code == EOPNOTSUPP)
			diag_append(
				d,
				"; its section must name the place, as SEC(\"kprobe/vfs_read\") does");
		libbpf_log_explain(d);
		return at_path(o, d);
	}
	return 0;
}

u64 object_missed(const struct object *o)
{
	struct bpf_program *program;
	u64 sum = 0;

	bpf_object__for_each_program(program, o->bpf)
		sum += program_missed(bpf_program__fd(program));
	return sum;
}

void object_sites_print(const struct object *o, struct text *out)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, o->bpf) {
		const char *section = bpf_program__section_name(program),
			   *name = bpf_program__name(program);
		bool loaded = bpf_program__autoload(program);

		text_puts(out, loaded ? "attached " : "skipped ");
		escape_word(out, section, strlen(section));
		text_putc(out, ' ');
		escape_word(out, name, strlen(name));
		text_puts(out, loaded ? "\n" : " is marked with ? as not to be loaded\n");
	}
}
