package peers

import (
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestConnectionFails(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	address := listener.Addr().String()
	if connectionFails(address, time.Minute) {
		t.Error("a process that accepts nothing is unreachable, although its kernel answers")
	}
	// This is how it looks to an agent that gets the CPU back only after the timeout. Loopback answers within the call.
	if connectionFails(address, 0) {
		t.Error("a connection that was made counts as failed, because the time is up")
	}

	// With its queue full, the kernel drops further requests, as a lost node does.
	socket, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	if errControl := socket.Control(func(fd uintptr) { err = unix.Listen(int(fd), 0) }); errControl != nil || err != nil {
		t.Fatal(errControl, err)
	}
	if !connectionFails(address, probeTimeout) {
		t.Error("an address that does not answer is reachable")
	}
	listener.Close()
	if !connectionFails(address, time.Minute) {
		t.Error("an address that refuses connections is reachable")
	}
}
