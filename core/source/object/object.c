// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include "base/escape.h"
#include "kernel/system.h"
#include "kernel/tracepoints.h"
#include "source/attachment.h"
#include "source/object/internal.h"
#include "source/object/runtime.h"

#define LOG_SIZE (16 << 20)

static bool is_run(const struct object *o)
{
	return o->def->kind != 'b';
}

static int at_path(const struct object *o, int ret, struct diag *d)
{
	if (ret)
		d->column = is_run(o) ? o->def->actions.run_column : o->def->target_column;
	return ret;
}

static int definition_check(const struct definition *def, struct diag *d)
{
	if (def->kind != 'b' || !def->field_count)
		return run_check(def, d);
	return diag_fail(
		d, EINVAL, def->fields[0].column,
		"a b probe takes no fields: they are the members of what its programs output");
}

static bool has_clauses(const struct object *o)
{
	const struct actions *a = &o->def->actions;

	return !is_run(o) && (o->def->filter || a->aggregate || a->every || a->rate || a->limit);
}

static int run_choose(struct object *o, struct diag *d)
{
	enum bpf_prog_type type = o->def->kind == 't' ? BPF_PROG_TYPE_TRACEPOINT :
							BPF_PROG_TYPE_KPROBE;
	const char *name = o->def->actions.run_program;
	struct bpf_program *program;

	o->run = bpf_object__find_program_by_name(o->bpf, name);
	if (!o->run)
		diag_set(d, ENOENT, 0, "%s has no program \"%s\"; it has", o->path, name);
	bpf_object__for_each_program(program, o->bpf) {
		bpf_program__set_autoload(program, program == o->run);
		if (!o->run)
			diag_append(d, " %s", bpf_program__name(program));
	}
	if (!o->run)
		return -ENOENT;
	if (bpf_program__type(o->run) != type)
		return diag_fail(d, EINVAL, 0, "to run on this probe, %s must be in SEC(\"%s\")",
				 name, o->def->kind == 't' ? "tracepoint" : "kprobe");
	return 0;
}

static int object_parse(struct object *o, struct diag *d)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "tracefs");

	o->bpf = bpf_object__open_mem(o->image.data, o->image.length, &options);
	if (!o->bpf) {
		diag_set_errno(d, errno, "cannot read %s", o->path);
		libbpf_log_explain(d);
		return diag_code(d);
	}
	if (!bpf_object__next_program(o->bpf, NULL))
		return diag_fail(d, EINVAL, 0, "%s has no program; give each a SEC(...)", o->path);
	return is_run(o) ? run_choose(o, d) : 0;
}

int object_open(const struct definition *def, const struct mount_maps *maps, struct arena *arena,
		struct object **out, struct diag *d)
{
	struct object *o = arena_new(arena, struct object);
	int ret;

	if (!o)
		return diag_no_memory(d);
	*o = (struct object){ .def = def, .maps = maps, .arena = arena };
	o->path = is_run(o) ? def->actions.run_object : def->target;
	ret = definition_check(def, d) ?:
					 at_path(o,
				 object_link(o, d)	    ?:
							 object_parse(o, d) ?:
									      calls_find(o, d),
						 d);
	if (ret)
		object_close(o);
	else
		*out = o;
	return ret;
}

void object_unload(struct object *o)
{
	vec_for_each(link, &o->links)
		bpf_link__destroy(*link);
	vec_free(&o->links);
	bpf_object__close(o->bpf);
	o->bpf = NULL;
	text_free(&o->image);
}

void object_close(struct object *o)
{
	if (o)
		object_unload(o);
}

struct layout *object_layout(const struct object *o, size_t i)
{
	return i < o->call_count ? &o->layouts[i] : NULL;
}

int object_resolve(const struct object *o, struct kernel *kernel, struct resolution *out,
		   struct diag *d)
{
	return has_clauses(o) ? clauses_resolve(o->def, kernel, o->layouts, o->call_count, o->arena,
						out, d) :
				0;
}

static int runtime_configure(struct object *o, int state_fd)
{
	const struct mount_maps *m = o->maps;
	const struct actions *a = &o->def->actions;
	const struct runtime_config config = {
		.key = m->outlet.key,
		.wake_bytes = (s64)m->outlet.ring_size / 4,
		.cpu_count = m->cpu_count,
		.only_cpu = a->one_cpu ? (s32)a->cpu : -1,
		.runs = is_run(o),
		.has_clauses = has_clauses(o),
		.aggregates = !is_run(o) && a->aggregate,
		.has_limit = !is_run(o) && a->limit,
		.stops = !is_run(o) && a->stop,
	};
	const struct {
		const char *name;
		int fd;
	} shared[] = {
		{ "tracefs_mount", m->shared.fd },	 { "tracefs_probe", state_fd },
		{ "tracefs_slots", m->slots_fd },	 { "tracefs_cgroup", m->cgroup_fd },
		{ "tracefs_rings", m->outlet.rings_fd },
	};
	struct bpf_map *map = bpf_object__find_map_by_name(o->bpf, ".rodata.tracefs");
	int ret = map ? bpf_map__set_initial_value(map, &config, sizeof(config)) : -ENOENT;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(shared); i++) {
		map = bpf_object__find_map_by_name(o->bpf, shared[i].name);
		ret = map ? bpf_map__reuse_fd(map, shared[i].fd) : 0;
	}
	return ret;
}

static int programs_prepare(struct object *o, char *log)
{
	struct bpf_program *program;
	struct bpf_map *map;
	int ret = 0;

	bpf_object__for_each_program(program, o->bpf)
		ret = ret			    ?:
			      result_force(program) ?:
			      bpf_program__set_log_buf(program, log, LOG_SIZE);
	/* A pinned map would outlast the mount. */
	bpf_object__for_each_map(map, o->bpf)
		ret = ret ?: bpf_map__set_pin_path(map, NULL);
	return ret;
}

static int programs_load(struct object *o, int state_fd, struct diag *d)
{
	char *log = calloc(1, LOG_SIZE);
	int ret;

	libbpf_log_begin();
	calls_prepare(o);
	ret = log ? runtime_configure(o, state_fd) ?:
		      programs_prepare(o, log)	   ?:
						     bpf_object__load(o->bpf) :
		    -ENOMEM;
	if (ret && log && *log) {
		diag_set(d, EINVAL, 0, "the verifier rejected a program of %s:", o->path);
		verifier_log_explain(log, d);
	} else if (ret) {
		system_refused(d, ret, "cannot load the object");
		libbpf_log_explain(d);
	}
	free(log);
	return ret ? diag_code(d) : 0;
}

int object_load(struct object *o, const struct resolution *resolution, const struct plan_maps *maps,
		struct diag *d)
{
	struct code clauses = {};
	int ret = 0;

	/* They need the layouts, which are known only from a first reading. */
	if (has_clauses(o)) {
		bpf_object__close(o->bpf);
		o->bpf = NULL;
		ret = clauses_insert(o, resolution, maps, &clauses, d) ?: object_parse(o, d);
	}
	ret = ret ?: programs_load(o, maps->state_fd, d);
	code_free(&clauses);
	text_free(&o->image);
	return at_path(o, ret, d);
}

/* libbpf would look for the event in a mounted tracefs, and there may be none. */
static struct bpf_link *tracepoint_attach(struct bpf_program *program, int tracefs_fd)
{
	const char *event = strchr(bpf_program__section_name(program), '/');
	int id = event ? event_id(tracefs_fd, event + 1, ".") : -EOPNOTSUPP;
	int fd = id < 0 ? id :
			  perf_open_anywhere(&(struct perf_event_attr){
				  .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1 });
	struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);
	int error = fd < 0 ? -fd : errno;

	/* The program runs all the same, and perf has nothing to count. */
	if (link)
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	else
		fd_close(&fd);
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
		*link = bpf_program__type(program) == BPF_PROG_TYPE_TRACEPOINT ?
				tracepoint_attach(program, kernel_tracefs(kernel, d)) :
				bpf_program__attach(program);
		if (*link)
			continue;
		diag_set_errno(d, errno, "cannot attach %s to \"%s\"", bpf_program__name(program),
			       bpf_program__section_name(program));
		if (d->code == EOPNOTSUPP)
			diag_append(
				d,
				"; its section must name the place, as SEC(\"kprobe/vfs_read\") does");
		libbpf_log_explain(d);
		return at_path(o, diag_code(d), d);
	}
	return 0;
}

int object_run_fd(const struct object *o)
{
	return o->run ? bpf_program__fd(o->run) : -1;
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
