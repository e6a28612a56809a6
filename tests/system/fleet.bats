# The set-ups of docs/fleet.md, with servers of the test's own on loopback.
# configurations: native
# varies with: nothing
# shellcheck disable=SC2016
load helpers

FLEET=$HERE/../../examples/fleet
# Where tests/packaging/fetch-servers has unpacked them, on Debian.
SERVERS=${TRACEFS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracefs}/fleet/usr
if [ -d "$SERVERS" ]; then
	PATH=$SERVERS/bin:$SERVERS/sbin:$PATH
	export RSYSLOG_MODDIR=$SERVERS/lib/$HOSTTYPE-linux-gnu/rsyslog/
fi

# listens PID: leaves its TCP port, which the kernel chose, in $REPLY.
listens() { [[ $(ss -Hltnp) =~ 127\.0\.0\.1:([0-9]+)[^$'\n']*pid=$1, ]] && REPLY=${BASH_REMATCH[1]}; }

has_lines() { same "$(wc -l <"$1")" "$2"; }

@test "the node exporter serves the counters and tables, until the mount is gone" {
	local url

	numbered calls 'do count by $comm'
	numbered sizes 'do hist n'
	"$BIN/seek" 100
	TRACE=$T "$FLEET/tracefs-textfile" .
	spawn prometheus-node-exporter --web.listen-address=127.0.0.1:0 --log.level=error \
		--collector.disable-defaults --collector.textfile --collector.textfile.directory=.
	eventually listens $!
	url=http://127.0.0.1:$REPLY/metrics
	has "$(curl -sS --noproxy '*' "$url")" 'node_textfile_scrape_error 0' \
		'tracefs_probe_recorded_total{probe="calls"} 100' \
		'tracefs_table_hits_total{comm="seek",probe="calls"} 100' \
		'tracefs_table_hist_bucket{probe="sizes",le="63"} 63'

	fails env TRACE=missing "$FLEET/tracefs-textfile" .
	curl -sS --noproxy '*' "$url" >after
	has "$(<after)" 'node_textfile_scrape_error 0'
	lacks "$(<after)" tracefs_
}

@test "rsyslog forwards every record whole, and in order" {
	local shipper long

	cat >host.conf <<-END
		global(maxMessageSize="132k")
		module(load="imtcp")
		input(type="imtcp" address="127.0.0.1" port="0" listenPortFileName="$PWD/port")
		template(name="bare" type="string" string="%msg%\n")
		if \$programname == "tracefs" then action(type="omfile" file="$PWD/got" template="bare")
	END
	spawn rsyslogd -n -i NONE -f host.conf
	eventually listens $!
	{
		echo 'module(load="imuxsock" SysSock.Use="off")'
		sed "s|/run/tracefs.sock|$PWD/socket|; s|\"514\"|\"$REPLY\"|" "$FLEET/rsyslog.conf"
	} >machine.conf
	spawn rsyslogd -n -i NONE -f machine.conf
	eventually test -S socket

	numbered n
	ctl "t:open syscalls:sys_enter_openat a=filename b=filename c=filename if $SUBJECT"
	spawn env TRACE="$T" "$FLEET/tracefs-syslog" "$PWD/socket"
	shipper=$!
	"$BIN/seek" 2000
	printf -v long '/no/%4000s' ''
	"$BIN/workload" open "$long"
	ctl stop
	finish "$shipper"
	eventually has_lines got 2001
	# The wall clock is worked out for each reader.
	same "$(jq -c 'del(.wall)' got)" "$(jq -c 'del(.wall)' "$T/snapshot.json")"
}

@test "systemd accepts the units" {
	sed "s|/usr/share/doc/tracefs/examples/fleet|$(realpath "$FLEET")|" \
		"$FLEET/tracefs-syslog.service" >tracefs-syslog.service
	systemd-analyze verify --man=no "$FLEET/../trace.mount" ./tracefs-syslog.service \
		"$FLEET/tracefs-syslog-sleep.service" >said 2>&1 || fail "$(<said)"
	is_empty said
}
