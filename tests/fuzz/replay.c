// SPDX-License-Identifier: GPL-2.0-only
/* replay PATTERN...: gives a target each of those files, and prints TAP. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>

#include "base/text.h"
#include "fuzz.h"

int main(int argc, char **argv)
{
	glob_t files;

	if (argc < 2)
		errx(2, "usage: replay PATTERN...");
	for (int i = 1; i < argc; i++)
		if (glob(argv[i], i > 1 ? GLOB_APPEND : 0, NULL, &files))
			errx(1, "no files match %s", argv[i]);
	printf("1..%zu\n", files.gl_pathc);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		const char *path = files.gl_pathv[i];
		struct text input = {};

		if (text_read_file(&input, AT_FDCWD, path))
			errx(1, "cannot read %s", path);
		LLVMFuzzerTestOneInput((const u8 *)input.data, input.length);
		text_free(&input);
		printf("ok %zu - %s\n", i + 1, basename(path));
		fflush(stdout);
	}
	globfree(&files);
	return 0;
}
