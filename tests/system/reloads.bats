# Modules that come, go and change under a probe. tests/kmod has the values that they pass.
# configurations: module
# varies with: kernel
# debug kernel: no
# shellcheck disable=SC2016
load helpers

MODULES=${DAEMON%/*}/tests/kmod
RINGS='[gt][ae][dn]???_rings'

# plug FILE [NAME]: loads one of the tests' modules for the rest of this test.
plug() {
	insmod "$MODULES/$1.ko"
	defer "[ ! -d /sys/module/${2-$1} ] || { ctl '-:*' && eventually rmmod ${2-$1}; }"
}

call() { echo >"/sys/module/$1/parameters/call"; }

rebuild() {
	rmmod gadget
	plug gadget-rebuilt gadget
}

# shows NAME PART: waits until the probe's sites have that.
shows() { eventually holds "$T/probes/$1/sites" "$2"; }

# recorded NAME FIELDS: of all the probe's records, in one line.
recorded() { same "$(grep -v @lost "$T/probes/$1/snapshot" | cut -d' ' -f8- | xargs)" "$2"; }

# functions_of MODULE REGEX: as the kernel lists them.
functions_of() {
	mawk -v module="[$1]" -v wanted="$2" '$4 == module && $2 ~ /[tT]/ && $3 ~ wanted { print $3 }' /proc/kallsyms
}

# bats test_tags=slow
@test "a rebuilt module's probes get its new types and variables, and never use the old" {
	# With the module's transport, the kernel would wait for the daemon.
	own_mount transport=ringbuf
	plug gadget
	ctl 'p:id gadget:gadget_get id=g->id debug=@debug:s32' 'r:back gadget_get id=g->id ret=$retval' \
		'p:outside nsecs_to_jiffies64 debug=+0(@gadget_debug):s32 if n == 4242' \
		'p:plain gadget:gadget_get' 'p:gone gadget:gadget_get g->removed' \
		'p:kinds gadget:gadget_get do count by g->kind' 'p:all gadget:gadget_*'
	call gadget
	# The new version's __init function makes its calls before the daemon can have seen it.
	unseen rebuild
	shows all 'attached gadget:gadget_added'
	call gadget
	recorded id "id=7 debug=11 id=7 debug=$(</sys/module/gadget/parameters/debug)"
	recorded back 'id=7 ret=7 id=7 ret=7'
	recorded outside 'debug=11 debug=22'
	value_is "$T/probes/id/stats" missed 1
	value_is "$T/probes/plain/stats" recorded 3
	like "$(<"$T/probes/gone/sites")" 'skipped gadget:gadget_get *"removed"*'
	value_is "$T/probes/gone/stats" recorded 1
	like "$(<"$T/probes/kinds/sites")" 'skipped gadget:gadget_get *other types*'
	same "$(cut -d' ' -f7 "$T/probes/all/snapshot" | tail -3 | xargs)" 'gadget_added gadget_get gadget_rings'

	rmmod gadget
	shows id 'waiting gadget:gadget_get'
	shows outside 'skipped nsecs_to_jiffies64 no symbol "gadget_debug"'
	plug gadget
	shows kinds 'attached gadget:gadget_get'
	call gadget
	value_is "$T/probes/gone/stats" recorded 2
	rows kinds
	same "$REPLY" '2 3'
	recorded outside 'debug=11 debug=22 debug=11'
}

@test "a probe that waits is resolved as any line is when its module comes" {
	local name

	ctl 'p:none brd:no_such' 'p:alloc brd:brd_alloc' 'p:count brd:brd_submit_bio n=@rd_nr:s32'
	defer 'eventually rmmod brd'
	modprobe brd rd_nr=3 rd_size=1024
	shows count 'attached brd:brd_submit_bio'
	like "$(<"$T/probes/none/sites")" 'skipped brd:no_such no function "no_such" in brd*'
	name=$(functions_of brd '^brd_alloc(\.(part|isra|constprop)\.[0-9]+)?$')
	has "$(<"$T/probes/alloc/sites")" "attached brd:$name"
	ctl clear
	dd if=/dev/ram0 of=/dev/null bs=4k count=1 iflag=direct status=none
	fields_are count n=3
}

@test "globs of every kind take in later modules, and their first sites go on" {
	local name

	plug gadget
	ctl "p:p $RINGS" "f:f $RINGS" 't:t *[sn]_stat*' "g:g param_attr_store via $RINGS"
	call gadget
	plug tenant
	call gadget
	modprobe jbd2
	shows t 'attached jbd2:jbd2_run_stats'
	shows g 'follows 2 functions'
	call tenant
	for name in p f; do
		same "$(cut -d' ' -f7 "$T/probes/$name/snapshot" | xargs)" 'gadget_rings gadget_rings tenant_rings'
	done
	has "$(<"$T/probes/g/tree")" tenant_rings
}

@test "a variable is that of the probed module, and is refused where that leaves several" {
	plug gadget
	plug tenant
	ctl 'p:gadget gadget_rings @debug:s32' 'p:tenant tenant:tenant_rings @debug:s32'
	call gadget
	call tenant
	fields_are gadget "*=$(</sys/module/gadget/parameters/debug)"
	fields_are tenant "*=$(</sys/module/tenant/parameters/debug)"
	refused 't:x sched_switch @debug:s32' 'several symbols are named debug'
}

@test "an __init function has its name until another module takes its memory" {
	ctl 'p:early nsecs_to_jiffies64 $kstack if n == 4243'
	plug gadget
	eventually holds "$T/probes/early/snapshot" early_start
	refused 'p:x gadget:early_start' 'while its module loaded'
	ctl 'p:late nsecs_to_jiffies64 $kstack if n == 4242 || n == 4244'
	plug tenant
	call tenant
	eventually holds "$T/probes/late/snapshot" tenant_rings
	lacks "$(<"$T/probes/late/snapshot")" early_
	lacks "$(<"$T/probes/late/snapshot")" 'inner_start;inner_start'
	fields_are early '*;early_start;*'
}

# sites_hit NAME: of all the probe's records, in one line.
sites_hit() { cut -d' ' -f7 "$T/probes/$1/snapshot" | sed 's/init_module/early_start/' | xargs; }

@test "a glob that is written before insmod sees the init function's calls, with names" {
	ctl 'p:all gadget:*' 'p:id gadget:gadget_g* id=g->id'
	plug gadget
	same "$(sites_hit all)" 'early_start gadget_get gadget_rings'
	recorded id id=7
}

# bats test_tags=soak
@test "globs and names wait for a module that is not installed, and see each load from its start" {
	local name

	ctl 'p:all gadget:* if $comm == "insmod"' 'p:id gadget:gadget_g* id=g->id' \
		'r:list write_null,gadget:gadget_get g->id' 'p:kinds gadget:gadget_get do sum g->id by g->id' \
		'p:arguments gadget:gadget_get $arg*'
	has "$(<"$T/probes/id/sites")" 'waiting gadget:gadget_g* for its module to load' \
		'no module gadget is installed'
	rows kinds
	refused 'p gadget:* $nonsense' 'no variable'
	plug gadget
	same "$(sites_hit all)" 'early_start gadget_get gadget_rings'
	call gadget
	rmmod gadget
	fails insmod "$MODULES/gadget.ko" error=-5
	plug gadget-rebuilt gadget
	same "$(sites_hit all | cut -d' ' -f4-)" \
		'early_start gadget_get gadget_rings early_start gadget_added gadget_get gadget_rings'
	recorded id 'id=7 id=7 id=7 id=7'
	recorded list 'arg1=7 arg1=7 arg1=7 arg1=7'
	rows kinds
	same "$REPLY" '28 7'
	value_is "$T/probes/arguments/stats" recorded 4
	for name in all id list kinds; do
		value_is "$T/probes/$name/stats" missed 0
		lacks "$(<"$T/probes/$name/sites")" 'may be missing'
	done
	rmmod gadget
	plug gadget-rebuilt gadget
	lacks "$(<"$T/probes/id/sites")" skipped
	rmmod gadget
}

# bats test_tags=soak
@test "a probe that could not be there from a module's start says so" {
	own_mount transport=ringbuf
	ctl 'p:id gadget:gadget_g* id=g->id' 'f:f gadget:gadget_get id=g->id'
	like "$(<"$T/probes/f/sites")" 'waiting gadget:gadget_get for its module to load*'
	plug gadget
	shows id 'first calls may be missing'
	shows f 'first calls may be missing'
	call gadget
	recorded id id=7
	recorded f id=7
}

# bats test_tags=soak
@test "a probe says so if and only if it keeps a module from being unloaded" {
	local line module count before

	plug gadget
	plug decoys
	modprobe jbd2
	for line in 'decoys p:x decoys:*' 'decoys p:x decoy_*' 'gadget f:x gadget_get' 'jbd2 t:x jbd2_run_stats' \
		'gadget g:x param_attr_store via gadget_*' 'gadget w:x gadget:debug'; do
		module=${line%% *}
		count=/sys/module/$module/refcnt
		# An earlier test may have loaded ext4, which uses jbd2.
		before=$(<"$count")
		ctl "${line#* }"
		if [[ $(<"$T/probes/x/sites") == *"note $module cannot be unloaded"* ]]; then
			(($(<"$count") > before)) || fail "no reference for $line"
		else
			same "$line $(<"$count")" "$line $before"
		fi
		ctl -:x
		eventually grep -qx "$before" "$count"
	done
}
