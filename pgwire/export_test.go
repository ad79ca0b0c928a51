package pgwire

// SetIdentPort lets a test stand in for an ident server without a privileged port.
func (s *Server) SetIdentPort(port int) {
	s.ident.mu.Lock()
	defer s.ident.mu.Unlock()
	s.ident.port = uint64(port)
}
