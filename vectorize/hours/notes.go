package hours

import "regexp"

const (
	// noteLetters is a quick test before the slow pattern: every note contains one of these letters.
	noteLetters = "LlＬオ入受除"

	lastOrders = `(?:(?i:\bL\.? ?O\.?|\blast (?:orders?|entry|admission|call)|\bkitchen closes(?: at)?)|Ｌ[．.]?Ｏ[．.]?|` +
		`ラストオーダー|オーダーストップ|最終(?:入店|入館|入場|受付)|(?:入店|入館|入場|受付)は)`
	noteTime = `(?:午[前後]|翌)?\p{Nd}{1,2}(?:[:：.]\p{Nd}\p{Nd}|時(?:\p{Nd}+分|半)?| ?(?i:[ap]m))(?: ?(?i:[ap]m))?(?:まで)?`
	// noteText has no dash, so a range of opening hours is never taken for a part of a note.
	noteText = `[^()（）\p{Pd}−~～]{0,40}`
)

// notes are remarks that have times or days in them, but do not change the week.
var notes = regexp.MustCompile(`[(（]` + noteText + lastOrders + noteText + `[)）]|` +
	`※?` + lastOrders + `[\s\p{Zs}:：は]*` + noteTime + `|` +
	`[(（]祝祭?日[をは]?除く[)）]`)
