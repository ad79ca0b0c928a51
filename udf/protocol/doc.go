// Package protocol specifies what the functions of schema pgtags and the proxy say to each other,
// and has the proxy's codecs for it. migrations/functions/channel.sql is the other end.
// Integers are big-endian, and a text is UTF-8 that ends in a zero byte.
//
// # Requests
//
// A function sends a request as an INFO message with SQLSTATE PT001, which the proxy keeps from
// the client. The message is the digit of the [Version], a letter for the [Kind], and in hexadecimal:
//
//	nonce  16 bytes, random
//	tag    16 bytes
//	body   encrypted, unless the letter is in lower case
//
// Only the client's own data is ever sent in the clear, and only while the server logs no
// INFO messages. The body is the backend's pid in 4 bytes, a [Header], the request, a byte 1,
// and zeros up to a multiple of 256 bytes, which hide the length of a name.
//
// # Sealing
//
// Postgres has SHA-2 but no cipher, so messages are sealed by the SIV construction from
// HMAC-SHA-256 and MGF1 with SHA-512. The two keys are the halves of SHA-512(secret).
//
//	tag        = the first 16 bytes of HMAC(first key, letter, nonce, plaintext)
//	ciphertext = plaintext XOR MGF1(second key, tag)
//
// A reply has the letter "=" and its request's nonce, so it answers that request alone.
//
// # Replies
//
// A reply is the JSON of a [Reply], a zero byte and any binary part, sealed. Its tag and ciphertext are
// written in base64 and cut into numbered pieces. The proxy's service connection shows pieces as a
// comment of its current statement, called a frame, and the function reads them from
// pg_stat_get_activity. That view ignores snapshots, so it works at every isolation level and on a
// standby. It keeps track_activity_query_size bytes, so one frame has one long piece or several short ones.
//
// Each reading of that view copies every backend's status, so the two sides take turns by advisory locks:
//
//   - The function holds a receipt for the piece that it needs next. The frame's statement waits
//     for that lock, and so the frame stays until it has been read.
//   - The service connection holds a gate, which the function waits for. The frame's statement opens it.
//
// The receipt of piece n is the nonce's last 8 bytes, shifted right by two bits, plus 2n. The gate
// of each piece after the first is one less than its receipt. The gate of the first piece must be held
// before the request exists, so a reply's last frame closes one for the backend's next request. That is
// the proxy's number plus twice the pid, plus 0 and 1 by turns. Where no gate is held, as on a backend's
// first request or behind a pooler, the function polls.
//
// Frames need no answer, so the proxy sends many in one round trip. If they fail, it sends the
// whole reply again. A function gives up after three seconds in which it found no piece and
// no service connection whose application_name ends in "busy".
//
// # Staged answers
//
// Read-ahead keeps answers in settings, which any role can write. So each has a tag: the first
// 9 bytes of SHA-256(staging key, audience, packed call, answer), where the staging key is
// SHA-256(secret, "staging"). The audience is the transaction's start time and the role. The packed call
// marks its own end, and cutting the hash short rules out its extension.
//
// A SECURITY DEFINER function makes the tags, and only for a window of calls and answers that the proxy
// has signed for that audience: see [Keys.SignWindow]. The signing key is SHA-256(secret, "signing").
// A large window that is signed may be held in a plan instead, with no tags: see migrations/functions/holding.sql.
//
// # A trace
//
// A backend with pid 77 asks proxy 1000 for one answer, which fits in one piece. Its nonce is
// a1b2c3d4e5f6 ... 0000000000007d00, so its receipt is 8000.
//
//	backend  finds gate 1154 held, and takes receipt 8000
//	backend  INFO "2Aa1b2c3d4e5f6…", then waits for gate 1154
//	service  -- a1b2c3d4e5f60:.Zm9v…
//	         SELECT pg_try_advisory_lock(1155), pg_advisory_unlock(1154),
//	                pg_advisory_lock_shared(8000), pg_advisory_unlock_shared(8000)
//	backend  wakes, reads piece 0, which the dot marks as the last, and gives up receipt 8000
//	service  its statement ends
//	backend  checks the tag, and finds {"answer":"{Bank}"}
package protocol

// Version changes whenever the functions and the previous release's proxy could misread each other.
// pgtags.protocol gives the same number.
const Version = 2

// NoticeCode is the SQLSTATE of the functions' messages to the proxy.
const NoticeCode = "PT001"

// These are whole messages, which have no reply.
const (
	UnreadableHours = "H" // counts a call whose hours could not be read
	StillWaiting    = "W" // lets a backend notice that its client has gone
)
