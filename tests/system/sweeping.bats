# Real programs under probes on every function of the libraries that they use.
# configurations: native
# varies with: nothing
# needs: uprobes
# shellcheck disable=SC2016
load helpers

# The C library comes last, since its probes slow the reading of the others.
LIBRARIES=("${LIBC%/*}"/lib{ssl.so.3,m.so.6,stdc++.so.6} "$LIBC")
# A fork returns twice, and Go calls into the middle of its duff routines.
ORDINARY='!($func ~ "*[fF]ork" || $func ~ "runtime.duff*")'
SCRIPT='
import hashlib, json, math, re, ssl, threading
def work(): print(sum(math.sin(n) * math.pow(n, 1.5) + math.log1p(n) for n in range(200)))
thread = threading.Thread(target=work); thread.start(); thread.join()
print(hashlib.sha256(re.sub("[a-m]+", "x", json.dumps(dir(ssl))).encode()).hexdigest())
client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), False, "a")
try: client.do_handshake()
except ssl.SSLWantReadError: print("sent")
'

programs_run() {
	/usr/bin/python3 -c "$SCRIPT"
	"$BIN/foreign/thrower"
	"$BIN/foreign/hazards" sine 10
	"$BIN/foreign/gopher" 2>&1
	./panicker
	spawn redis-server --port 0 --unixsocket socket --save '' >/dev/null
	eventually redis-cli -s socket ping
	printf '%s\n' 'rpush l 3 1 2' 'sort l' 'incrbyfloat f 1.5' 'eval "return math.sin(10) * 1000" 0' \
		'eval "return {pcall(error)}" 0' 'shutdown nosave' | redis-cli -s socket
	finish "$!"
}

# sweep KIND...: a probe of each kind has its name. The programs must say what they say untraced.
sweep() {
	local library kind

	rustc -O -o panicker "$HERE/../programs/foreign/panicker.rs"
	programs_run >untraced
	ctl stop
	for library in "$BIN/foreign/gopher" "${LIBRARIES[@]}"; do
		for kind; do ctl "$kind:$kind $library:* if $ORDINARY do count"; done
	done
	ctl start
	programs_run >traced
	ctl stop
	cmp untraced traced
}

# bats test_tags=soak
@test "programs run as untraced with p on every function" {
	sweep p
	value "$T/probes/p/stats" recorded
	((REPLY > 100000))
}

# bats test_tags=soak
@test "programs run as untraced with r on every function, and 99% of the returns are seen" {
	local calls seen missed

	sweep r p
	value "$T/probes/p/stats" recorded calls
	value "$T/probes/r/stats" recorded seen
	value "$T/probes/r/stats" missed missed
	echo "# $calls calls, $seen returns seen, $missed missed" >&3
	((calls > 100000))
	between $((calls * 99 / 100)) "$seen" "$calls"
	# The rest never return: they are unwound, end a thread, or switch to another goroutine.
	((seen + missed <= calls))
}
