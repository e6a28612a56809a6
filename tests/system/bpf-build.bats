# Compiling against the installed header, which would be slow in a guest.
# configurations: native
# varies with: nothing
load helpers

TOP=$HERE/../..

# install_header: under ./root, where pkg-config then finds it.
install_header() {
	local file

	meson install -C "$TOP/build" --no-rebuild --quiet --tags devel --destdir "$PWD/root"
	file=$(find "$PWD/root" -name tracefs.pc)
	sed -i "s|^prefix=|&$PWD/root|" "$file"
	export PKG_CONFIG_PATH=${file%/*}
}

# shellcheck disable=SC2046
compile() { clang -O2 -target bpf -Wall -Werror $(pkg-config --cflags tracefs) -c "$@"; }

# program STATEMENT: writes one.c.
program() {
	cat >one.c <<-END
		#include <linux/bpf.h>
		#include <bpf/bpf_helpers.h>
		#include <tracefs/tracefs.bpf.h>
		char LICENSE[] SEC("license") = "GPL";
		char fits[128], over[129], huge[4097];
		SEC("tracepoint/syscalls/sys_enter_tee") int one(void *c) { return $1; }
	END
}

# example N: that display of the manual page.
example() {
	mawk -v n="$1" '/^\.Ed/ { on = 0 } on; /^\.Bd/ { on = ++seen == n }' "$TOP/man/tracefs-bpf.7"
}

@test "the examples build with pkg-config, and the manual's prints what it says" {
	install_header
	compile -g "$TOP"/examples/bpf/*.bpf.c
	same "$(echo ./*.o)" './ancestry.bpf.o ./signals.bpf.o ./waits.bpf.o'
	example 1 >kills.bpf.c
	example 2 | sed "s|/trace/|$T/|g" >commands
	like "$(bash -e commands)" '* bash kills syscalls:sys_enter_kill target=[1-9]* signal=0'
}

@test "so does the manual's object for another loader" {
	install_header
	example 3 >sends.bpf.c
	example 4 | sed "s|/trace/|$T/|g" >commands
	like "$(bash -e commands)" '* - - - - sends events target=[1-9]* signal=0'$'\ntotal=1'
}

@test "a size that is known to be too large does not compile" {
	install_header
	program 'tracefs_extra(&fits) + tracefs_output_raw(huge, 512)'
	compile -g one.c
	program 'tracefs_extra(&over)' && fails compile -g one.c
	has "$REPLY" 'more than TRACEFS_BPF_EXTRA_MAX bytes'
	program 'tracefs_output_raw(huge, 513)' && fails compile -g one.c
	has "$REPLY" 'more than TRACEFS_BPF_RAW_MAX bytes'
	program 'tracefs_output(&huge)' && fails compile -g one.c
	has "$REPLY" 'more than TRACEFS_BPF_OUTPUT_MAX bytes'
}

@test "an object with no BTF, or with no license, is refused with the cause" {
	install_header
	program 'tracefs_output(&fits)'
	compile one.c
	refused "b:x $PWD/one.o" 'with -g'
	sed -i /LICENSE/d one.c
	compile -g one.c
	refused "b:x $PWD/one.o" GPL
}
