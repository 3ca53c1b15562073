package peers

import (
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// connectionFails reports whether a TCP connection to an IP address and port is refused, has no route, or gets no answer
// in time. A fault of this process, such as a lack of file descriptors, says nothing of the peer and gives false.
//
// The kernel keeps the time. A net.Dialer reports a timeout whenever its goroutine runs too late, even if the connection
// has long been made, so an agent that is short of CPU would find its peers unreachable.
func connectionFails(address string, timeout time.Duration) bool {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return false
	}
	ip, port := target.Addr().Unmap(), int(target.Port())
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: ip.As16(), Port: port})
	if ip.Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: ip.As4(), Port: port}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }() // nothing was sent
	if err := unix.Connect(fd, to); !errors.Is(err, unix.EINPROGRESS) {
		return errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.EHOSTUNREACH) || errors.Is(err, unix.ENETUNREACH)
	}
	for deadline := time.Now().Add(timeout); ; {
		poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
		_, err := unix.Poll(poll, int(max(time.Until(deadline), 0).Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			connected := poll[0].Revents == unix.POLLOUT
			return err == nil && !connected
		}
	}
}
