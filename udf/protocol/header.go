package protocol

// TransactionDigits is the length of a pgtags.transaction_id.
const TransactionDigits = 24

// A Header describes a request's caller and model. pgtags.exchange writes it, so the caller cannot falsify it.
// Its fields come in this order.
type Header struct {
	// RightsChecked is a byte, which is set in a request of KindRights and in one that is repeated for
	// Error.Rights. Then the text HiddenBy follows. It names a relation by which the role can make calls whose
	// arguments it may not read, if there is one. In a repeated request it is one that the transaction has used.
	RightsChecked bool
	HiddenBy      string

	Transaction string
	// Audience is the transaction's start time in 8 bytes, then the calling role as a text.
	Audience string
	// ActsAsClient, a byte, is false in a trigger and in another role's function.
	ActsAsClient bool

	// These describe the row in pgtags.active: when it was written (8 bytes), by which
	// transaction (4 bytes), and whether that has committed (1 byte).
	Since     int64
	Version   uint32
	Committed bool
	// Wanted is the name that the call gave, or blank for the active model. Name and Checksum
	// are of the model found, and blank if there is none. All three are texts.
	Wanted, Name, Checksum string
}

// ReadHeader also gives the rest of a request's body.
func ReadHeader(body string) (h Header, rest string, ok bool) {
	f := Fields{Rest: body}
	h.RightsChecked = f.Number(1) == 1
	if h.RightsChecked {
		h.HiddenBy = f.Text()
	}
	h.Transaction = f.Bytes(TransactionDigits)
	h.Audience = f.Bytes(8) + f.Text() + "\x00"
	h.ActsAsClient = f.Number(1) == 1
	h.Since, h.Version, h.Committed = int64(f.Number(8)), uint32(f.Number(4)), f.Number(1) == 1
	h.Wanted, h.Name, h.Checksum = f.Text(), f.Text(), f.Text()
	return h, f.Rest, !f.Short
}
