# The README's questions and the guide's lessons: their transcripts are cut out of them and run.
# configurations: module
# varies with: nothing
# debug kernel: no
load helpers
load transcripts

setup_file() {
	trap - DEBUG
	cp "$BIN/shop" "${DAEMON%/*}/tests/kmod/overrun.ko" /run
	# The rest of the set-up is the guide's own text.
	sed -n '/^cc -O1/,/^cd /{//!p}' "$TOP/docs/guide.md" | bash -e
	mkdir -p /usr/share/tracefs
	ln -s "$TOP/run/recipes" /usr/share/tracefs
}

teardown_file() {
	trap - DEBUG
	umount /run/disk
	rm -r /run/{shop,overrun.ko,stock,disk,image} /usr/share/tracefs
}

# section PAGE TITLE [COUNT]: runs the transcripts under the heading that starts so.
section() {
	mawk -v title="$2" '/^##+ / { on = index($0, "# " title) } on' "$TOP/$1" >section.md
	transcripts section.md "${3-1}"
}

lesson() { section docs/guide.md "$1." "${2-1}"; }

@test "the README's first transcript is what happens" {
	sed '/^## /,$d' "$TOP/README.md" >first.md
	transcripts first.md 1
}

@test "the README's answers are what happens" {
	section README.md 'How slow'
	section README.md 'What is'
	section README.md 'What leaks'
	section README.md 'What does this line'
}

# bats test_tags=needs:reference-kernel
@test "so is its call tree" {
	section README.md 'Why did'
}

@test "lesson 1: a first probe" { lesson 1; }

@test "lesson 2: finding what to probe" { lesson 2; }

@test "lesson 3: only what you want" { lesson 3; }

@test "lesson 4: counting" { lesson 4; }

# bats test_tags=needs:reference-kernel
@test "lesson 5: a failing call" { lesson 5; }

# bats test_tags=needs:reference-kernel
@test "lesson 6: where the error began" { lesson 6; }

# bats test_tags=needs:reference-kernel
@test "lesson 7: a slow request" { lesson 7 2; }

@test "lesson 8: a leak" { lesson 8; }

# bats test_tags=needs:reference-kernel
@test "lesson 9: a stuck task" { lesson 9; }

@test "lesson 10: a CPU profile" {
	lesson 10
	has "$(</run/flame.svg)" '<title>price_of (' '<title>checksum ('
}

@test "lesson 11: which container" { lesson 11 2; }

# bats test_tags=needs:reference-kernel
@test "lesson 12: a corruption" { lesson 12 2; }

@test "lesson 13: in the source's own terms" { lesson 13 2; }
