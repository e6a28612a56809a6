# Containers and units by name, on cgroups and runtimes' files that the tests make.
# configurations: ringbuf 6.1
# varies with: kernel verifier
# shellcheck disable=SC2016
load helpers

G=/sys/fs/cgroup
printf -v A 'ab%062d' 1
printf -v B 'ab%062d' 2
printf -v C 'cd%062d' 3
DOCKER=/var/lib/docker/containers
TASKS=/run/containerd/io.containerd.runtime.v2.task/k8s.io
CRIO=/run/containers/storage/overlay-containers

setup_file() {
	trap - DEBUG
	mkdir -p "$DOCKER"/{"$A","$B"} "$TASKS/$C" "$CRIO/$B/userdata"
	mount_at "$T"
}

docker_name() { echo "{\"Name\":\"/$2\"}" >"$DOCKER/$1/config.v2.json"; }

# groups PATH...: makes these cgroups for the rest of the test.
groups() {
	local path all=

	mkdir "${@/#/$G/}"
	for path; do all="$G/$path $all"; done
	defer "rmdir $all"
}

# hit PATH...: this shell opens /hit from each cgroup.
hit() {
	local path

	for path; do
		echo 0 >"$G/$path/cgroup.procs"
		{ : </hit; } 2>/dev/null || :
	done
	echo 0 >$G/cgroup.procs
}

HIT='do_sys_openat2 if filename == "/hit"'

@test "each runtime's cgroup has its names, as fields, as keys and in filters" {
	local pod='{"annotations":{"io.kubernetes.cri.sandbox-namespace":"n",
		"io.kubernetes.cri.sandbox-name":"p","io.kubernetes.cri.container-name":"app"}}'
	local all=(a.slice "a.slice/docker-$A.scope" "a.slice/docker-$A.scope/sub" "$C" "crio-$B"
		lxc.payload.box lxc.payload.box/db.service)

	docker_name "$A" 'w b'
	echo "$pod" >"$TASKS/$C/config.json"
	echo '{"annotations":{"io.kubernetes.pod.namespace":"n","io.kubernetes.pod.name":"q",
		"io.kubernetes.container.name":"app"}}' >"$CRIO/$B/userdata/config.json"
	defer ": >$CRIO/$B/userdata/config.json"
	# Some are there before the first probe, and some come later.
	groups "${all[@]:0:2}"
	ctl 'p:f do_sys_openat2 $container $unit $cgroup:path if filename == "/hit"'
	groups "${all[@]:2}"
	ctl "p:k $HIT do count by \$container" \
		"p:t $HIT && (\$container ~ \"n/*/app\" || \$unit == \"db.service\" || \$cgroup:path ~ \"*/sub\") do count by \$unit"
	hit "${all[@]}"
	fields_are f 'container=- unit=- cgroup="/a.slice"' \
		"container=w\\\\x20b unit=docker-$A.scope cgroup=\"/${all[1]}\"" \
		"container=w\\\\x20b unit=docker-$A.scope cgroup=\"/${all[2]}\"" \
		"container=n/p/app unit=- cgroup=\"/$C\"" \
		"container=n/q/app unit=- cgroup=\"/crio-$B\"" \
		'container=box unit=- cgroup="/lxc.payload.box"' \
		'container=box unit=db.service cgroup="/lxc.payload.box/db.service"'
	has "$(<"$T/probes/f/snapshot.json")" '"container":"w b"'
	rows k
	same "$REPLY" $'2 box\n2 w\\x20b\n1 -\n1 n/p/app\n1 n/q/app'
	rows t
	same "$REPLY" $'2 -\n1 db.service\n'"1 docker-$A.scope"
	refused 'p do_sys_openat2 do sum $container' 'needs a number'
	refused 'p do_sys_openat2 if $unit > 1' 'is a string'
	refused 'p do_sys_openat2 $unit:u64' 'no other type'
}

come_and_go() {
	mkdir "$G/docker-$A.scope" "$G/$B"
	hit "docker-$A.scope" "$B"
	rmdir "$G/docker-$A.scope" "$G/$B"
}

@test "a cgroup that has gone before the daemon looks has its name, and a filter counts it missed" {
	docker_name "$A" brief
	echo '{"Name":' >"$DOCKER/$B/config.v2.json"
	ctl 'p:f do_sys_openat2 $container if filename == "/hit"' "p:t $HIT && \$container == brief"
	unseen come_and_go
	fields_are f 'container=brief' "container=${B:0:12}"
	value_is "$T/probes/t/stats" missed 2
	value_is "$T/probes/t/stats" recorded 0
}

@test "a scope by name waits, follows restarts, and takes the start of an id or a glob" {
	docker_name "$A" web
	docker_name "$B" webby
	ctl 'scope container web' "p:k $HIT do count by \$container,\$unit"
	value_is "$T/status" scope 'container web waiting'
	has "$(<"$T/ctl")" $'scope container web\n'
	groups "$B" web.service web.service/inner.scope
	for _ in 1 2; do
		mkdir "$G/$A"
		eventually value_is "$T/status" scope 'container web'
		hit "$A" "$B" web.service
		rmdir "$G/$A"
		eventually value_is "$T/status" scope 'container web waiting'
	done
	groups "$A"
	refused 'scope container ab' 'several containers'
	for scope in "container ${B:0:63}2" 'container w*y' 'unit web' 'unit *.scope'; do
		ctl "scope $scope"
		hit "$A" "$B" web.service web.service/inner.scope .
	done
	rows k
	same "$REPLY" $'2 - inner.scope\n2 web -\n2 webby -\n1 - web.service'
	mkdir "$G"/'a\x2db.service'
	ctl 'scope unit a\x2db.service'
	value "$T/status" watched
	rmdir "$G"/'a\x2db.service'
	same "$REPLY" present
}

@test "a mount takes a scope by name, and counts as missed what it cannot judge yet" {
	echo '{"annotations":{"nerdctl/name":"db"}}' >"$TASKS/$C/config.json"
	docker_name "$A" other
	groups "$C"
	own_mount container=cd
	ctl "p:k $HIT do count by \$container" 's:s openat if filename == "/hit"'
	hit "$C" .
	value_is "$T/probes/k/stats" missed 0
	unseen come_and_go
	rows k
	like "$REPLY" '1 db*'
	value_is "$T/probes/s/stats" recorded 1
	value "$T/probes/k/stats" missed
	((REPLY >= 2))
	value "$T/probes/s/stats" missed
	((REPLY >= 2))
}

@test "\$nspid is the id in the process's own namespace" {
	ctl "p:n $SEEKER \$nspid if fd == 777"
	unshare --fork --pid "$BIN/seek" 1
	"$BIN/seek" 1 &
	wait $!
	fields_are n nspid=1 "nspid=$!"
}

# bats test_tags=soak
@test "a span goes by the name, a return is judged, and so is the task that \"for\" names" {
	docker_name "$A" web
	groups "$A" "$A/sub"
	ctl 'p:b do_sys_openat2 c=$container if filename == "/hit" do begin s by $container' \
		"p:e $SEEKER s.c if fd == 777 do end s by \$container if s.c ~ \"w*\""
	hit "$A"
	sh -c 'echo 0 >"$0/cgroup.procs"; exec "$1" 1' "$G/$A/sub" "$BIN/seek"
	fields_are e c=web
	ctl '-:*' 'scope container web' 'r:r do_sys_openat2 $container $latency if filename == "/hit"' \
		't:w sched:sched_wakeup $container if p->comm == "dash" do for p do limit 1'
	hit . "$A"
	fields_are r 'container=web latency=*'
	mkfifo gate
	spawn dash -c 'echo 0 >"$0/cgroup.procs"; read -r _ <gate' "$G/$A"
	eventually holds "$G/$A/cgroup.procs" $!
	eventually process_is $! S
	ctl clear
	echo >gate
	finish $!
	value_is "$T/probes/w/stats" recorded 1
}

# bats test_tags=soak
@test "more new cgroups than the daemon's ring holds all get their names" {
	ctl "p:k $HIT do count by \$unit"
	unseen groups {1..600}.service
	hit 1.service 600.service
	rows k
	same "$REPLY" $'1 1.service\n1 600.service'
}

@test "where the cgroups cannot be seen, a name is unknown and a comparison is refused" {
	mount -t tmpfs none /sys/fs/cgroup
	defer 'umount /sys/fs/cgroup'
	own_mount
	ctl "p:n $SEEKER \$container if fd == 777"
	"$BIN/seek" 1
	fields_are n 'container=(unknown)'
	has "$(<"$T/probes/n/sites")" 'note cgroups show as (unknown)'
	refused "p:x $SEEKER if \$container == \"web\"" 'whole hierarchy'
	refused 'scope unit cron' 'whole hierarchy'
}
