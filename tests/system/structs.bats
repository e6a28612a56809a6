# Whole structs, types/ and the kernel's variables, beside tests/kmod/specimen.c.
# configurations: module ringbuf
# varies with: kernel processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

setup_file() {
	insmod "${DAEMON%/*}/tests/kmod/specimen.ko"
	mount_at "$T"
}

teardown_file() { unmount "$T" && eventually rmmod specimen; }

call() { echo 1 >/sys/module/specimen/parameters/call; }

SPECIMEN='{name="a\x20b,c=}",address={82,0,84,1},negative=-3,flag=1,mood=MOOD_LOW,port=8080,word=513,low=1,high=2,corners={{x=1,y=-2},{x=3,y=4}},ratio=0.1,prices={19.99,-1e+300},next=0x1234}'

@test "a struct has every kind of member, in text, in JSON and for people, and outlasts its module" {
	ctl 'p:a specimen_show all=*s corner=s->corners[1] ratio=s->ratio prices=s->prices none=*(specimen)\0'
	call
	rmmod specimen
	defer "insmod ${DAEMON%/*}/tests/kmod/specimen.ko"
	fields a
	same "$REPLY" "all=$SPECIMEN corner={x=3,y=4} ratio=0.1 prices={19.99,-1e+300} none=(fault)"
	has "$(<"$T/snapshot.json")" '"fields":{"all":{"name":"a b,c=}","address":[82,0,84,1],"negative":-3,"flag":1,"mood":"MOOD_LOW","port":8080,"word":513,"low":1,"high":2,"corners":[{"x":1,"y":-2},{"x":3,"y":4}],"ratio":0.1,"prices":[19.99,-1e+300],"next":"0x1234"},"corner":{"x":3,"y":4},"ratio":0.1,"prices":[19.99,-1e+300],"none":null},"fault":["none"]}'
	has "$(<"$T/snapshot.txt")" '
    all: {
        name="a b,c=}",
        address={82,0,84,1},' '
        corners={
            {
                x=1,
                y=-2
            },'
	has "$(<"$T/snapshot.perfetto.json")" '"corner":{"x":3,"y":4}'
	grep -aqF "$SPECIMEN" "$T/snapshot.dat"
	fails ls "$T/types/specimen"
}

@test "a float is not taken for an integer" {
	refused 'p specimen_show do sum s->ratio' 'needs a number'
	refused 'p specimen_show do sum s->ratio:u32' 'not converted'
	refused 'p specimen_show if s->prices[0] > 1' floating-point
}

@test "a large struct is marked as cut, and one in user memory is read there" {
	printf '\1\0\0\0\0\0\0\0\0\0\0\0\0\0\370\77' >bytes
	ctl 'p:a specimen_show big=*large' \
		'p:u write_null time=*(timespec64)buf real=+8(buf):double halves=+8(buf):float[2] if count == 16'
	call
	cat bytes >/dev/null
	fields_are a 'big={first=1,many={2,3,0,*,0}}...'
	has "$(<"$T/probes/a/snapshot.json")" ',0]}},"cut":["big"]}'
	fields_are u "time={tv_sec=1,tv_nsec=$((0x3ff8 << 48))} real=1.5 halves={0,1.9375}"
}

@test "junk in padding or after a name splits no key, of a table or of a span" {
	ctl 'p:t specimen_begin do count by k=*key,small do keys 2' \
		'p:b specimen_begin kept=*key do begin s by *key,small' \
		'p:e specimen_end s.kept do end s by *key,small' \
		'p:k specimen_begin if small != 0 && key->number == 7 do count'
	call
	rows t
	same "$REPLY" '199 {kind=5,number=7,name=ab} {first=1,second=7}'
	has "$(<"$T/probes/t/table.json")" '"keys":{"k":{"kind":5,"number":7,"name":"ab"},"small":{"first":1,"second":7}}'
	has "$(<"$T/probes/t/table.txt")" $'    k: {\n        kind=5,\n'
	has "$(<"$T/metrics")" 'k="{kind=5,number=7,name=ab}"'
	fields_are e 'kept={kind=5,number=7,name="ab"}'
	is_empty "$T/spans/s/open"
	rows k
	same "$REPLY" 199
}

@test "& gives an address, and a per-CPU variable is this CPU's, with its type" {
	local cpu last=$(($(nproc) - 1))

	ctl 'p:a specimen_show d=(&s->corners[1].y - s) same=(&@specimen_own == own) all=@specimen_own n=@specimen_own.second' \
		'p:b specimen_show rq=@runqueues.cpu first=(task_struct)(&@init_task)->comm'
	for cpu in 0 "$last"; do taskset -c "$cpu" sh -c 'echo 1 >/sys/module/specimen/parameters/call'; done
	fields_are a 'd=30 same=1 all={first=0,second=100} n=100' \
		"d=30 same=1 all={first=0,second=$((100 + last))} n=$((100 + last))"
	fields_are b 'rq=0 first="swapper/0"' "rq=$last first=\"swapper/0\""
}

@test "types/ lists nothing, and has the kernel's and the modules' types by name" {
	silent ls "$T/types"
	fails ls "$T/types/no_such_type"
	same "$(tr -s ' ' <"$T/types/specimen_key")" '/* From specimen. Comments give the offset and the size. */
struct specimen_key {
 u8 kind:3; /* 0:0 1 */
 long int number; /* 8 8 */
 char name[6]; /* 16 6 */
}; /* 0 24 */'
	has "$(<"$T/types/atomic_t")" $'typedef struct {\n    int counter;' '} atomic_t;'
	has "$(<"$T/types/pid_type")" $'enum pid_type {\n    PIDTYPE_PID = 0,'
}
