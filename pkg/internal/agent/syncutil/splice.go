package syncutil

import "io"

// Splice copies in both directions until either side closes.
func Splice(a, b io.ReadWriteCloser) {
	copyAndClose := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(to, from) // both ends see the connection close
		_, _ = to.Close(), from.Close()
	}
	go copyAndClose(a, b)
	copyAndClose(b, a)
}
