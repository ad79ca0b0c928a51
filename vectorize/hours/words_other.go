package hours

import "strings"

// A wordList has the words of one language, in lower case. A "_" stands for a space in a phrase.
type wordList struct {
	days                        [daysPerWeek]string
	daily, workdays, weekend    string
	holiday, every              string
	allDay, noon, midnight      string
	hourUnit                    string // also the label "Hours:"
	to, and, from, filler       string
	open, closed, except, aside string // an aside is such as "by appointment"
	others                      map[string]token
}

// weakWords are known only where other words show the language: "M-S" may well be English, and "Du" is Sunday in Romanian.
const weakWords = "m s d w an da du el il le op"

var wordLists = [languageCount]wordList{
	german: {
		days: [...]string{
			"mo montag montags", "di dienstag dienstags", "mi mittwoch mittwochs", "do donnerstag donnerstags",
			"fr freitag freitags", "sa samstag samstags sonnabend sonnabends", "so sonntag sonntags sonn-_und sonn-_u",
		},
		daily: "täglich tägl tgl jeden_tag", weekend: "wochenende wochenenden am_wochenende", workdays: "wochentags",
		holiday: "feiertag feiertage feiertagen feiertags", allDay: "rund_um_die_uhr", midnight: "mitternacht",
		hourUnit: "uhr stunden std öffnungszeiten", to: "bis", and: "und u sowie", from: "von ab", filler: "an durchgehend jeweils",
		open: "geöffnet", closed: "geschlossen ruhetag ruhetage", except: "außer ausser", aside: "nach_vereinbarung nach_absprache",
		others: map[string]token{"mai": {kind: month, value: 4}, "okt": {kind: month, value: 9}, "dez": {kind: month, value: 11}},
	},
	dutch: {
		days:  [...]string{"ma maandag", "di dinsdag", "wo woe woensdag", "do don donderdag", "vr vrij vrijdag", "za zat zaterdag", "zo zon zondag"},
		daily: "dagelijks elke_dag iedere_dag alle_dagen 7_dagen_per_week", workdays: "werkdagen doordeweeks", weekend: "weekenden",
		holiday: "feestdag feestdagen", midnight: "middernacht",
		hourUnit: "u uur openingstijden", to: "tot t/m tm tot_en_met", and: "en", from: "van vanaf", filler: "op in_het",
		open: "geopend", closed: "gesloten dicht", except: "behalve", aside: "op_afspraak",
	},
	french: {
		days: [...]string{
			"l lu lun lundi lundis", "ma mar mardi mardis", "me mer mercredi mercredis", "j je jeu jeudi jeudis",
			"v ve ven vendredi vendredis", "s sa sam samedi samedis", "d di dim dimanche dimanches",
		},
		daily: "tous_les_jours tlj 7j/7 7_jours_sur_7 7j_sur_7", workdays: "en_semaine", weekend: "week-end week-ends",
		holiday: "férié fériés jour_férié jours_fériés jours_feries", every: "tous chaque",
		allDay: "24h/24 24h_sur_24 24_heures_sur_24", noon: "midi", midnight: "minuit",
		hourUnit: "heure heures horaires", to: "à au jusqu'à jusqu’à", and: "et puis", from: "de du", filler: "le les en_continu sans_interruption",
		open: "ouvert ouverte", closed: "fermé fermée ferme fermeture", except: "sauf", aside: "sur_rendez-vous sur_rdv",
	},
	spanish: {
		days: [...]string{
			"l lu lun lunes", "m ma mar martes", "x mi mié mie miérc miércoles miercoles", "j ju jue jueves",
			"v vi vie vier viernes", "s sa sá sab sáb sábado sabado sábados sabados", "d do dom domingo domingos",
		},
		daily: "todos_los_días todos_los_dias diario a_diario diariamente", workdays: "entre_semana", weekend: "fin_de_semana fines_de_semana",
		holiday: "festivo festivos días_festivos feriado feriados", noon: "mediodía", midnight: "medianoche",
		hourUnit: "hs horas horario", to: "al hasta a_la hasta_la", and: "y", from: "de del desde desde_la", filler: "el las los",
		open: "abierto", closed: "cerrado cerrados descanso", except: "excepto salvo", aside: "cita_previa con_cita_previa",
	},
	italian: {
		days: [...]string{
			"lu lun lunedì lunedi lunedí", "ma mar martedì martedi martedí", "me mer merc mercoledì mercoledi mercoledí",
			"gi gio giov giovedì giovedi giovedí", "ve ven venerdì venerdi venerdí", "sa sab sabato", "do dom domenica la_domenica domeniche",
		},
		daily: "tutti_i_giorni ogni_giorno 7_giorni_su_7", weekend: "fine_settimana",
		holiday: "festivo festivi giorni_festivi", allDay: "24_ore_su_24 24h_su_24 h24", noon: "mezzogiorno", midnight: "mezzanotte",
		hourUnit: "orario orari", to: "al alla alle", and: "e", from: "da dal dalla dalle", filler: "il ore fino orario_continuato",
		open: "aperto aperti", closed: "chiuso chiusi chiusa chiusura riposo", except: "tranne escluso esclusa eccetto", aside: "su_appuntamento",
	},
	portuguese: {
		days: [...]string{
			"seg segunda segundas 2ª", "ter terça terca terças 3ª", "qua quarta quartas 4ª", "qui quinta quintas 5ª",
			"sex sexta sextas 6ª", "sab sáb sábado sabado sábados sabados", "dom domingo domingos",
		},
		daily: "todos_os_dias diariamente", workdays: "dias_úteis dias_uteis", weekend: "fim_de_semana fins_de_semana finais_de_semana",
		holiday: "feriado feriados", noon: "meio-dia", midnight: "meia-noite",
		hourUnit: "hs horas horário", to: "à às as até até_às até_as", and: "e", from: "de da das", filler: "ao aos feira feiras min",
		open: "aberto", closed: "fechado encerrado encerra", except: "exceto excepto",
	},
	polish: {
		days: [...]string{
			"pn pon poniedziałek poniedziałku poniedziałki", "wt wto wtorek wtorku wtorki", "śr sr śro środa środy środę",
			"cz czw czwartek czwartku czwartki", "pt pią piątek piątku piątki", "so sb sob sobota soboty sobotę",
			"nd ndz nie niedz niedziela niedzieli niedziele niedzielę",
		},
		daily: "codziennie", workdays: "dni_robocze dni_powszednie", weekend: "weekendy", holiday: "święta święto",
		allDay: "całodobowo całą_dobę", midnight: "północy",
		hourUnit: "godziny_otwarcia", to: "do", and: "i oraz", from: "od", filler: "w godz godzinach godziny",
		open: "czynne otwarte", closed: "nieczynne zamknięte", except: "oprócz",
	},
	russian: {
		days: [...]string{
			"пн пон понедельник понедельника", "вт вторник вторника", "ср среда среды среду", "чт четверг четверга",
			"пт пятница пятницы пятницу", "сб суб суббота субботы субботу", "вс вск воскресенье воскресенья",
		},
		daily: "ежедневно каждый_день", workdays: "будни будние_дни по_будням", weekend: "по_выходным",
		holiday: "праздники праздничные_дни", allDay: "круглосуточно", midnight: "полуночи",
		hourUnit: "ч часа часов режим_работы часы_работы", to: "до по", and: "и", from: "с со",
		filler: "в во без_выходных без_перерыва без_перерывов без_обеда без_перерыва_и_выходных без_перерывов_и_выходных",
		closed: "выходной закрыто", except: "кроме", aside: "по_записи",
		others: map[string]token{"выходные": {kind: daysOff}, "выходные_дни": {kind: daysOff}},
	},
	japanese: {
		days: [...]string{
			"月 月曜 月曜日", "火 火曜 火曜日", "水 水曜 水曜日", "木 木曜 木曜日", "金 金曜 金曜日", "土 土曜 土曜日", "日 日曜 日曜日",
		},
		daily: "毎日 全日", workdays: "平日", weekend: "週末",
		holiday: "祝 祝日 祭日 祝祭日 祝前 祝前日 年末年始 お盆", noon: "正午",
		hourUnit: "時 時間 時間営業", to: "ー から", and: "と 及び および",
		filler: "営業時間 営業 まで は 頃 毎週 無休 年中無休 不定休 定休日なし 昼 夜 昼の部 夜の部 ランチ ディナー 売り切れ次第終了 なくなり次第終了",
		closed: "休 休み 定休 定休日 休業 休業日 休館 休館日 休診 休診日 を除く",
		others: map[string]token{
			"分": {kind: minuteUnit}, "半": {kind: halfPast}, "午前": {kind: amBefore, hints: clock12}, "午後": {kind: pmBefore, hints: clock12},
			"翌": {kind: nextDay}, "翌日": {kind: nextDay}, "翌朝": {kind: nextDay}, "深夜": {kind: amBefore},
		},
	},
}

func (v wordTable) addLanguage(l language, list *wordList) {
	add := func(t token, spellings string) { v.add(l, t, spellings) }
	for day, spellings := range list.days {
		add(dayWord(1<<day), spellings)
		if l == portuguese {
			for spelling := range strings.FieldsSeq(spellings) {
				add(dayWord(1<<day), spelling+"-feira "+spelling+"-feiras")
			}
		}
	}
	add(dayWord(everyDay), list.daily)
	add(dayWord(everyDay&^weekend), list.workdays)
	add(dayWord(weekend), list.weekend)
	add(token{kind: holiday, hints: prose}, list.holiday)
	add(token{kind: every, hints: prose}, list.every)
	add(token{kind: allDay}, list.allDay)
	add(token{kind: namedTime, hints: prose, value: noon}, list.noon)
	add(token{kind: namedTime, hints: prose}, list.midnight)
	add(token{kind: hourUnit}, list.hourUnit)
	add(token{kind: dash, hints: ranges}, list.to)
	add(token{kind: comma}, list.and)
	add(token{kind: filler, hints: ranges}, list.from)
	add(token{kind: filler}, list.filler)
	add(token{kind: open, hints: prose}, list.open)
	add(token{kind: closed}, list.closed)
	add(token{kind: except, hints: prose}, list.except)
	add(token{kind: comment}, list.aside)
	for spelling, t := range list.others {
		add(t, spelling)
	}
}
