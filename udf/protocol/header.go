package protocol

// TransactionDigits is the length of a pgtags.transaction_id.
const TransactionDigits = 24

// A Header is what pgtags.exchange, which no caller can deceive, says of a request.
// Its fields come in this order.
type Header struct {
	Transaction string
	// Audience is the transaction's start time in 8 bytes, then the calling role as a text.
	Audience string
	// ActsAsClient, a byte, is false in a trigger and in another role's function.
	ActsAsClient bool
	// HiddenBy is a text, and blank except in a request of KindRights. There it names a relation by
	// which the role can make calls whose arguments it may not read, if there is one.
	HiddenBy string

	// These are of the row in pgtags.active: when it was written, in 8 bytes, by which
	// transaction, in 4, and whether that has committed, in 1.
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
	h.Transaction = f.Bytes(TransactionDigits)
	h.Audience = f.Bytes(8) + f.Text() + "\x00"
	h.ActsAsClient, h.HiddenBy = f.Number(1) == 1, f.Text()
	h.Since, h.Version, h.Committed = int64(f.Number(8)), uint32(f.Number(4)), f.Number(1) == 1
	h.Wanted, h.Name, h.Checksum = f.Text(), f.Text(), f.Text()
	return h, f.Rest, !f.Short
}
