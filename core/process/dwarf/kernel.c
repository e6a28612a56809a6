// SPDX-License-Identifier: GPL-2.0-only
/* Finds the debug information of the running kernel and of its loaded modules, by build id. */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "kernel/modules.h"
#include "process/dwarf/file.h"
#include "process/inspector.h"

#define PLACES_MAX 10

static struct build_id running_id(const char *module)
{
	struct build_id id = {};
	struct text notes = {};
	char path[PATH_MAX];
	GElf_Nhdr note;

	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module ?: "");
	text_read_file(&notes, AT_FDCWD, module ? path : "/sys/kernel/notes");
	for (size_t at = 0; at + sizeof(note) <= notes.length; at += ALIGN(note.n_descsz, 4)) {
		const char *owner = notes.data + at + sizeof(note);

		memcpy(&note, notes.data + at, sizeof(note));
		at += sizeof(note) + ALIGN(note.n_namesz, 4);
		if (at + note.n_descsz <= notes.length && note.n_descsz <= BUILD_ID_MAX &&
		    note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && streq(owner, "GNU"))
			memcpy(id.bytes, notes.data + at, id.size = note.n_descsz);
	}
	text_free(&notes);
	return id;
}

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
	struct build_id id = running_id(module);
	struct text places = {}, by_id = {};
	struct utsname system;
	bool exists;

	uname(&system);
	build_id_path_print(&id, "", &by_id);
	place_add(&places, DEBUG_FOLDER "%s", text_string(&by_id));
	if (debug_folder)
		place_add(&places, "%s%s", debug_folder, text_string(&by_id));
	if (module)
		module_places_add(system.release, module, &places);
	else
		kernel_places_add(system.release, &places);
	exists = places.length;
	if (exists) {
		message_put(given, &id, sizeof(id));
		message_put_string(given, module ?: "");
		message_put(given, places.data, places.length);
	}
	text_free(&places);
	text_free(&by_id);
	return exists ? 0 : absence_explain(module ?: "the kernel", "no debug information", d);
}

/* The kernel has moved as a whole from where it was linked, and its _stext shows how far. */
static int sections_slide(struct dwarf_file *f, u64 text_start, struct diag *d)
{
	struct elf_table symbols =
		elf_table_read(f->code, elf_section_of_type(f->code, SHT_SYMTAB));
	GElf_Sym symbol;

	for (int i = 0; symbols.names && gelf_getsym(symbols.entries, i, &symbol); i++) {
		if (!streq(elf_name(symbols.names, symbol.st_name), "_stext"))
			continue;
		vec_for_each(section, &f->sections)
			section->position += text_start - symbol.st_value;
		return 0;
	}
	return diag_fail(d, EINVAL, 0, "the kernel's debug information has no symbol _stext");
}

int dwarf_kernel_open(struct dwarf_file *f, struct message *given, struct diag *d)
{
	const struct build_id *id = message_take(given, sizeof(*id));
	const char *module = message_take_string(given), *paths[PLACES_MAX];
	size_t size, count = 0;
	const char *places = message_take_array(given, 1, &size);
	const u64 *text_start = message_take(given, sizeof(*text_start));
	int ret;

	for (size_t at = 0; at < size; at += strlen(places + at) + 1)
		paths[count++] = places + at;
	*f = (struct dwarf_file){ .path = *module ? module : "the kernel", .is_kernel = true };
	f->found_shared.fd = -1;
	if (!debug_file_find(&f->found, id, paths, count))
		return absence_explain(f->path, "debug information only of another build", d);
	f->code = &f->found.elf;
	/* Only root can read where a module's sections are. */
	ret = dwarf_file_begin(f, "", *module ? module : NULL, d);
	inspector_drop_privileges();
	return ret || *module ? ret : sections_slide(f, *text_start, d);
}
