// SPDX-License-Identifier: GPL-2.0-only
/* Resolves an instance's probes again when modules have come or gone. */
#include <fcntl.h>

#include "instance/internal.h"

#define LOADS_FILE "/proc/" TRACEFS_MODULE_NAME "_loads"

/* Appends a target that may name modules, in which each of them then reads ",NAME:". */
static const char *names_add(const struct target *t, struct text *out)
{
	const struct definition *def = t->def;

	if ((def->source->traits & SOURCE_ENTERS_LOADS) && def->target &&
	    (def->qualifier || strchr(def->target, ':')))
		text_printf(out, ",%s:", def->qualifier ?: def->target);
	return text_string(out);
}

/*
 * A load that fails frees the module whoever holds it, and most kinds of probe would hold it. So
 * during a load, only the targets that have asked for that are renewed.
 */
void modules_follow(struct instance *in)
{
	char held[sizeof(in->loads.held)], key[sizeof(held) + 2];
	bool any = false, is_loading;
	struct probe *probe;
	u64 version;

	assert_control(in);
	mount_lock(&in->host->lock);
	memcpy(held, in->loads.held, sizeof(held));
	*in->loads.held = '\0';
	mount_unlock(&in->host->lock);
	version = host_modules_refresh(in->host);
	is_loading = *held && module_generation(held) == MODULE_LOADING;
	snprintf(key, sizeof(key), ",%s:", held);
	DL_FOREACH(version == in->modules_version ? NULL : in->probes, probe) {
		for (struct target *t = probe->targets; t; t = t->next) {
			struct text names __cleanup(text_free) = {};

			if (!is_loading || strstr(names_add(t, &names), key))
				any |= target_renew(in, probe, t);
		}
	}
	if (!is_loading)
		in->modules_version = version;
	if (any)
		probes_order(in);
	if (*held && in->loads.names.length)
		(void)!write(in->loads.fd, "\n", 1);
}

/* A load that fails sends no uevent, so this is what ends the names of its code. */
static void load_held(struct watch *watch)
{
	struct instance *in = container_of(watch, struct instance, loads.watch);

	hotplug_read(in->host);
	if (read(in->loads.fd, in->loads.held, sizeof(in->loads.held)) <= 0)
		return;
	module_gone(in->host, in->loads.held);
	chore_queue(in, &in->refresh);
}

void loads_watch(struct instance *in)
{
	struct text names __cleanup(text_free) = {};
	struct probe *probe;

	DL_FOREACH(in->maps.rings.by_kfunc ? in->probes : NULL, probe)
		for (struct target *t = probe->targets; t; t = t->next)
			names_add(t, &names);
	if (names.length == in->loads.names.length &&
	    (!names.length || !memcmp(names.data, in->loads.names.data, names.length)))
		return;
	if (in->loads.names.length) {
		mount_lock(&in->host->lock);
		watch_remove(in->host->epoll_fd, in->loads.fd);
		mount_unlock(&in->host->lock);
		close(in->loads.fd);
	}
	text_free(&in->loads.names);
	in->loads.fd = names.length ? open(LOADS_FILE, O_RDWR | O_CLOEXEC) : -1;
	in->loads.watch.ready = load_held;
	if (in->loads.fd < 0 || write(in->loads.fd, names.data, names.length) <= 0 ||
	    watch_add(in->host->epoll_fd, in->loads.fd, EPOLLIN, &in->loads.watch)) {
		fd_close(&in->loads.fd);
		return;
	}
	in->loads.names = names;
	names = (struct text){};
}
