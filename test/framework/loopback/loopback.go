// Package loopback finds ports for the programs that tests start.
package loopback

import (
	"errors"
	"net"
)

// Reserve returns an address on which nothing listens. It leaves a closed connection there in TIME_WAIT, so for a minute
// the kernel gives the port only to a server that asks for it, and not to another test or to an outgoing connection.
func Reserve() (*net.TCPAddr, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	client, err := net.DialTCP("tcp", nil, address)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	server, err := listener.Accept()
	if err == nil {
		err = server.Close() // the side that closes first is the one that waits
	}
	return address, errors.Join(err, client.Close(), listener.Close())
}
