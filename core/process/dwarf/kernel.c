// SPDX-License-Identifier: GPL-2.0-only
/* Finds the debug information of the running kernel and of its loaded modules, by build id. */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "kernel/modules.h"
#include "process/dwarf/file.h"
#include "process/inspector.h"

/* Appends a path and a NUL, if there is such a file. */
static __printf(2, 3) void place_add(struct text *places, const char *fmt, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(path, sizeof(path), fmt, args);
	va_end(args);
	if (!access(path, F_OK))
		text_add(places, path, strlen(path) + 1);
}

static void kernel_places_add(const char *release, struct text *places)
{
	char linked[PATH_MAX];

	snprintf(linked, sizeof(linked), "/lib/modules/%s/build/vmlinux.o", release);
	if (debug_folder)
		place_add(places, "%s/vmlinux", debug_folder);
	place_add(places, DEBUG_FOLDER "/boot/vmlinux-%s", release);
	place_add(places, DEBUG_FOLDER "/lib/modules/%s/vmlinux", release);
	/* A package of headers has a vmlinux too, with nothing but BTF. */
	if (!access(linked, F_OK))
		place_add(places, "/lib/modules/%s/build/vmlinux", release);
}

static void module_places_add(const char *release, const char *module, struct text *places)
{
	char path[PATH_MAX] = "", dashed[MODULE_NAME_BYTES];
	const char *in_tree;

	snprintf(dashed, sizeof(dashed), "%s", module);
	for (char *c = dashed; (c = strchr(c, '_'));)
		*c = '-';
	if (debug_folder) {
		place_add(places, "%s/%s.ko", debug_folder, module);
		place_add(places, "%s/%s.ko", debug_folder, dashed);
	}
	if (!module_path(module, path) || !strstr(path, ".ko"))
		return;
	/* A module's debug information is not compressed as the module is. */
	strstr(path, ".ko")[strlen(".ko")] = '\0';
	in_tree = strstr(path, "/kernel/");
	if (debug_folder && in_tree)
		place_add(places, "%s%s", debug_folder, in_tree + strlen("/kernel"));
	place_add(places, DEBUG_FOLDER "%s", path);
	place_add(places, DEBUG_FOLDER "%s.debug", path);
	if (in_tree)
		place_add(places, "/lib/modules/%s/build%s", release, in_tree + strlen("/kernel"));
	else
		place_add(places, "%s", path);
}

static int absence_explain(const char *name, const char *fault, struct diag *d)
{
	struct utsname system;

	uname(&system);
	return diag_fail(d, ENODATA, 0,
			 "%s has %s; install linux-image-%s-dbg, which Ubuntu calls -dbgsym and "
			 "Fedora kernel-debuginfo, or mount with debug=DIR",
			 name, fault, system.release);
}

int dwarf_kernel_ask(const char *module, struct message *given, struct diag *d)
{
	struct text notes __cleanup(text_free) = {}, places __cleanup(text_free) = {};
	struct utsname system;
	char path[PATH_MAX];
	struct build_id id;

	uname(&system);
	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module ?: "");
	text_read_file(&notes, AT_FDCWD, module ? path : "/sys/kernel/notes");
	id = build_id_find(notes.data, notes.length);
	place_add(&places, DEBUG_FOLDER BUILD_ID_PATH, id.text);
	if (debug_folder)
		place_add(&places, "%s" BUILD_ID_PATH, debug_folder, id.text);
	if (module)
		module_places_add(system.release, module, &places);
	else
		kernel_places_add(system.release, &places);
	if (!places.length)
		return absence_explain(module ?: "the kernel", "no debug information", d);
	message_put(given, &id, sizeof(id));
	message_put_string(given, module ?: "");
	message_put(given, places.data, places.length);
	return 0;
}

int dwarf_kernel_open(struct dwarf_file *f, struct message *given, struct diag *d)
{
	const struct build_id *id = message_take(given, sizeof(*id));
	const char *module = message_take_string(given);
	size_t size;
	const char *places = message_take_array(given, 1, &size);
	const u64 *text_start = message_take(given, sizeof(*text_start));
	u64 linked;
	int ret;

	*f = (struct dwarf_file){ .path = *module ? module : "the kernel", .is_kernel = true };
	f->found_shared.fd = -1;
	if (!debug_file_find(&f->found, id, places, size))
		return absence_explain(f->path, "debug information only of another build", d);
	f->code = &f->found.elf;
	/* Only root can read where a module's sections are. */
	ret = dwarf_file_begin(f, "", *module ? module : NULL, d);
	inspector_drop_privileges();
	if (ret || *module)
		return ret;
	/* The kernel has moved as a whole from where it was linked, and its _stext shows how far. */
	linked = elf_symbol_address(
		elf_table_read(f->code, elf_section_of_type(f->code, SHT_SYMTAB)), "_stext");
	if (!linked)
		return diag_fail(d, EINVAL, 0,
				 "the kernel's debug information has no symbol _stext");
	vec_for_each(section, &f->sections)
		section->position += *text_start - linked;
	return 0;
}
