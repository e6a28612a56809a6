// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "bpf/features.h"
#include "kernel/system.h"
#include "process/search.h"
#include "source/registers.h"
#include "source/uprobe/file.h"
#include "source/words.h"

#define UPROBE_RETURN 1
#define UPROBE_SEMAPHORE_SHIFT 32
/* With more sites, it pays to attach them together: each event of its own is slow to remove. */
#define SITES_APART_MAX 4

char *uprobe_expand(char *target, struct arena *arena)
{
	size_t length = strcspn(target, ":");
	char name[NAME_MAX + 1], path[PATH_MAX];
	struct text whole = {};

	snprintf(name, sizeof(name), "%.*s", (int)length, target);
	if (!target[length] || !file_search(name, path))
		return target;
	path_print(path, &whole);
	text_puts(&whole, target + length);
	target = whole.failed ? NULL : arena_strndup(arena, whole.data, whole.length);
	text_free(&whole);
	return target;
}

int uprobe_file_resolve(struct resolver *r, int (*add)(struct resolver *r, struct user_code *c))
{
	const struct definition *def = r->def;
	struct probed_file *file = &r->result->file;
	struct user_code code = {};
	int ret;

	if (probed_file_open(file, def->scope, r->d) ||
	    user_code_open(&code, file->fd, def->scope, r->d)) {
		r->d->column = def->target_column;
		ret = diag_code(r->d);
	} else {
		ret = add(r, &code);
	}
	for (size_t i = 0; i < r->result->attachment_count; i++)
		container_of(r->result->attachments[i], struct uprobe, attachment)->is_32_bits =
			code.is_32_bits;
	user_code_close(&code);
	if (!ret && !file->is_leased)
		ret = remark_add(
			r,
			"note warning: the file takes no lease, so a program that is rewritten in place may crash before the probe is out");
	return ret;
}

int uprobe_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct uprobe *uprobe = container_of(a, struct uprobe, attachment);
	struct kernel *kernel = arming->attacher->kernel;

	if (feature_require(kernel, FEATURE_UPROBES, d))
		return diag_code(d);
	a->hook = register_hook();
	a->hook.nests = a->hook.is_preemptible = a->hook.runs_before_earlier = true;
	if (uprobe->is_32_bits)
		a->hook.return_frame = &register_frame_32;
	uprobe->joins_others = arming->resolution->attachment_count > SITES_APART_MAX &&
			       feature_exists(kernel, FEATURE_UPROBE_MULTI);
	if (uprobe->joins_others)
		a->hook.kind.attach_type = a->hook.entry_attach_type = ATTACH_UPROBE_MULTI;
	return 0;
}

int uprobe_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct definition *def = a->def;
	char path[32];
	struct perf_event_attr attr = {
		.type = system_number(UPROBE_TYPE_FILE),
		.config = a->sites[0].semaphore << UPROBE_SEMAPHORE_SHIFT,
		.uprobe_path = (u64)path,
		.probe_offset = a->sites[0].id,
	};
	int ret = 0;

	if (container_of(a, struct uprobe, attachment)->joins_others)
		return 0;
	/* The file that was read, whatever has its name by now. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", arming->resolution->file.fd);
	if (a->entry_fd >= 0)
		ret = perf_attach(a, &attr, a->entry_fd);

	if (def->is_return)
		attr.config |= UPROBE_RETURN;
	if (!ret)
		ret = perf_attach(a, &attr, a->main_fd);
	return ret ? system_refused(d, ret, "the kernel refused the uprobe") : 0;
}
