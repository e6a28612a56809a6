# Java and Node: what "sites" tells the user to do gives names.
# configurations: native
# varies with: nothing
# needs: unwind
# shellcheck disable=SC2016
load helpers

# advice_is PID TEXT: waits for the note about that process.
advice_is() { eventually holds "$T/probes/cpu/sites" "process $1 generates has no names; $2"; }

# is_named PID: Java lists only what it has compiled by then.
is_named() {
	jcmd "$1" Compiler.perfmap >/dev/null &&
		holds "$T/probes/cpu/folded" 'Shop.serve();long\x20Shop.checksum(long) '
}

# bats test_tags=soak
@test "Java has names after the command that sites gives" {
	local java

	cat >Shop.java <<-'END'
		public class Shop {
			static volatile long sum;
			static long checksum(long n) { for (int i = 0; i < 1000; i++) n = n * 31 + i; return n; }
			static void serve() { sum = checksum(sum); }
			public static void main(String[] args) { for (;;) serve(); }
		}
	END
	ctl 'c:cpu 199hz if $comm == "java" do count by $ustack'
	spawn java -XX:+PreserveFramePointer -XX:-Inline Shop.java
	java=$!
	defer "rm -f /tmp/perf-$java.map"
	advice_is "$java" "run jcmd $java Compiler.perfmap"
	eventually is_named "$java"
	lacks "$(<"$T/probes/cpu/sites")" "process $java "
}

# bats test_tags=soak
@test "Java has names with the flags that sites gives" {
	ctl 'c:cpu 199hz if $comm == "java" do count by $ustack'
	echo 'class Brief { public static void main(String[] args) {} }' >Brief.java
	spawn java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Brief.java
	defer "rm -f /tmp/perf-$!.map"
	finish $!
	has "$(<"$T/probes/cpu/folded")" ';Interpreter'
}

# bats test_tags=soak
@test "Node has names with the flag that sites gives" {
	local script='function checksum(n) { for (let i = 0; i < 1e6; i++) n = (n * 31 + i) | 0; return n; }
		for (let sum = 0; ; ) sum = checksum(sum);'

	ctl 'c:cpu 199hz if $comm == "node" do count by $ustack'
	spawn node -e "$script"
	advice_is $! 'start node with --perf-basic-prof'
	kill $!
	ctl clear
	spawn node --perf-basic-prof -e "$script"
	defer "rm -f /tmp/perf-$!.map"
	eventually grep -q '[*]checksum' "$T/probes/cpu/folded"
}
