// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>
#include <tar.h>

#include "export/tar.h"

struct header {
	char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type;
	char link[100], magic[TMAGLEN], version[TVERSLEN], owners[64], device[16], prefix[155];
	char padding[12];
};

bool tar_path_fits(const char *folder, const char *name)
{
	struct header h;

	return strlen(name) <= sizeof(h.name) && strlen(folder) <= sizeof(h.prefix);
}

/* A number that is too large for eleven octal digits is binary, as GNU's and BSD's tar have it. */
static void number_put(char field[12], u64 value)
{
	u64 big_endian = htobe64(value);

	if (value < 1ULL << 33) {
		snprintf(field, 12, "%011llo", value);
		return;
	}
	field[0] = (char)0x80;
	memcpy(field + 4, &big_endian, sizeof(big_endian));
}

void tar_header_fill(char out[TAR_BLOCK], const char *folder, const char *name, u64 size,
		     u64 mtime_s)
{
	struct header h = { .mode = "0000640", "0000000", "0000000", .magic = TMAGIC };
	unsigned int sum = 0;

	h.type = REGTYPE;
	memcpy(h.version, TVERSION, TVERSLEN);
	memcpy(h.name, name, strlen(name));
	memcpy(h.prefix, folder, *folder ? strlen(folder) - 1 : 0);
	number_put(h.size, size);
	number_put(h.mtime, mtime_s);
	memset(h.checksum, ' ', sizeof(h.checksum));
	for (size_t i = 0; i < sizeof(h); i++)
		sum += ((const u8 *)&h)[i];
	snprintf(h.checksum, sizeof(h.checksum), "%06o", sum);
	memcpy(out, &h, TAR_BLOCK);
}
