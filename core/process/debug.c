// SPDX-License-Identifier: GPL-2.0-only
/* libdwfl's search is not used, because it maps and decompresses what it finds at any size. */
#include <lzma.h>
#include <sys/mman.h>

#include "process/debug.h"

#define CHUNK_SIZE 65536
/* This is twice what the largest preset of xz needs. */
#define XZ_MEMORY_MAX (128 << 20)

const char *debug_folder;

struct build_id build_id_of(const u8 *bytes, size_t size)
{
	struct build_id id = {};
	char *end = id.text;

	for (size_t i = 0; i < min(size, BUILD_ID_MAX); i++)
		end += sprintf(end, i ? "%02x" : "%02x/", bytes[i]);
	return id;
}

struct build_id build_id_find(const char *notes, size_t size)
{
	GElf_Nhdr note;

	for (size_t at = 0; at + sizeof(note) <= size; at += ALIGN((u64)note.n_descsz, 4)) {
		const char *owner = notes + at + sizeof(note);

		memcpy(&note, notes + at, sizeof(note));
		at += sizeof(note) + ALIGN((u64)note.n_namesz, 4);
		if (at + note.n_descsz <= size && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == 4 && !memcmp(owner, "GNU", 4))
			return build_id_of((const u8 *)notes + at, note.n_descsz);
	}
	return (struct build_id){};
}

/* The kernel has all its notes in one section. */
static struct build_id build_id_read(struct elf_file *f)
{
	Elf_Scn *own = elf_section_named(f, ".note.gnu.build-id", NULL);
	Elf_Data *notes = elf_section_read(f, own ?: elf_section_named(f, ".notes", NULL));

	return notes ? build_id_find(notes->d_buf, notes->d_size) : (struct build_id){};
}

/* Another build's symbols would give wrong names. */
static bool is_of_same_build(struct debug_file *s)
{
	u8 chunk[CHUNK_SIZE];
	u32 crc = 0;
	ssize_t got;

	if (*s->id.text)
		return streq(build_id_read(&s->elf).text, s->id.text);
	for (size_t at = 0; at < s->elf.bytes_left && (got = read(s->fd, chunk, CHUNK_SIZE)) > 0;
	     at += got)
		crc = lzma_crc32(chunk, got, crc);
	return crc == s->crc;
}

static bool candidate_open(struct debug_file *s, int fd)
{
	size_t max_bytes = s->own ? s->own->bytes_left : budget_limit;

	debug_file_close(s);
	s->fd = fd;
	return fd >= 0 && !elf_file_open(&s->elf, fd, max_bytes, "", &(struct diag){});
}

/* A path that fills its buffer may have been cut. */
static bool path_try(struct debug_file *s, const char *path)
{
	if (strlen(path) >= PATH_MAX - 1 ||
	    !candidate_open(s, regular_file_open(path, &(struct diag){})))
		return false;
	if (is_of_same_build(s))
		return true;
	s->saw_other_build = true;
	return false;
}

static bool build_id_try(struct debug_file *s, const char *root, const char *folder)
{
	return folder && *s->id.text &&
	       path_try(s, path_format("%s%s" BUILD_ID_PATH, root, folder, s->id.text));
}

/* The section .gnu_debuglink starts with a file's name, and ends with that file's checksum. */
static bool link_try(struct debug_file *s, const char *root, const char *path)
{
	Elf_Data *link =
		elf_section_read(s->own, elf_section_named(s->own, ".gnu_debuglink", NULL));
	const char *name = link ? elf_name(link, 0) : "";
	int length = (int)(basename(path) - path);

	if (!*name || strchr(name, '/') || link->d_size < 2 * sizeof(s->crc))
		return false;
	memcpy(&s->crc, (u8 *)link->d_buf + link->d_size - sizeof(s->crc), sizeof(s->crc));
	return path_try(s, path_format("%s%.*s%s", root, length, path, name)) ||
	       path_try(s, path_format("%s%.*s.debug/%s", root, length, path, name)) ||
	       path_try(s, path_format("%s" DEBUG_FOLDER "%.*s%s", root, length, path, name));
}

/* Returns a descriptor or -1. Too large a result is no error of f, whose own symbols still serve. */
static int embedded_unpack(struct elf_file *f)
{
	Elf_Data *packed = elf_section_read(f, elf_section_named(f, ".gnu_debugdata", NULL));
	int fd __cleanup(fd_close) = packed ? memfd_create("symbols", MFD_CLOEXEC) : -1;
	lzma_stream stream __cleanup(lzma_end) = {};
	u8 chunk[CHUNK_SIZE];
	lzma_ret state;

	if (fd < 0)
		return -1;
	stream = (lzma_stream){ .next_in = packed->d_buf, .avail_in = packed->d_size };
	for (state = lzma_stream_decoder(&stream, XZ_MEMORY_MAX, 0); state == LZMA_OK;) {
		ssize_t size;

		stream.next_out = chunk;
		stream.avail_out = CHUNK_SIZE;
		state = lzma_code(&stream, LZMA_FINISH);
		size = stream.next_out - chunk;
		if (stream.total_out > f->bytes_left / 2 ||
		    !charge_take(&f->charge, size, CLAIM_PASSING) || write(fd, chunk, size) != size)
			return -1;
	}
	return state == LZMA_STREAM_END ? fd_take(&fd) : -1;
}

bool debug_file_open(struct debug_file *out, struct elf_file *f, const char *root, const char *path)
{
	*out = (struct debug_file){ .fd = -1, .id = build_id_read(f), .own = f };
	return build_id_try(out, "", DEBUG_FOLDER) || build_id_try(out, "", debug_folder) ||
	       link_try(out, "", path) ||
	       (*root && (build_id_try(out, root, DEBUG_FOLDER) || link_try(out, root, path))) ||
	       candidate_open(out, embedded_unpack(f));
}

bool debug_file_find(struct debug_file *out, const struct build_id *id, const char *paths,
		     size_t size)
{
	bool is_found;

	*out = (struct debug_file){ .fd = -1, .id = *id };
	is_found = build_id_try(out, "", DEBUG_FOLDER) || build_id_try(out, "", debug_folder);
	for (size_t at = 0; !is_found && *id->text && at < size; at += strlen(paths + at) + 1)
		is_found = path_try(out, paths + at);
	return is_found;
}

void debug_file_close(struct debug_file *debug)
{
	elf_file_close(&debug->elf);
	fd_close(&debug->fd);
}
