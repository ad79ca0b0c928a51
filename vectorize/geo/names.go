package geo

import "strings"

// otherNames are the everyday and the ISO 3166 names that borders.json spells
// differently. Its own aliases are not used: they hold vehicle codes and "EL",
// which would let languages and slips pass as countries.
var otherNames = map[string][]string{
	"AE": {"UAE"},
	"BA": {"Bosnia", "Bosnia-Herzegovina"},
	"BN": {"Brunei Darussalam"},
	"BO": {"Bolivia, Plurinational State of"},
	"BS": {"Bahamas"},
	"CD": {"DRC", "DR Congo", "Congo-Kinshasa", "Congo, Democratic Republic of the", "Congo, The Democratic Republic of the"},
	"CG": {"Congo", "Congo-Brazzaville"},
	"CI": {"Ivory Coast"},
	"CN": {"China", "PRC", "Macao", "Hong Kong SAR China", "Macao SAR China"},
	"CV": {"Cabo Verde"},
	"CY": {"Cyprus"},
	"CZ": {"Czech Republic"},
	"DK": {"Denmark"},
	"FM": {"Micronesia", "Micronesia, Federated States of"},
	"GB": {
		"UK", "Britain", "Great Britain", "England", "Scotland", "Wales", "Northern Ireland", "Jersey", "Guernsey",
		"United Kingdom of Great Britain and Northern Ireland",
	},
	"GM": {"Gambia"},
	"IE": {"Ireland"},
	"IR": {"Iran, Islamic Republic of"},
	"KP": {"DPRK", "Korea, Democratic People's Republic of"},
	"KR": {"Korea", "Republic of Korea", "Korea, Republic of"},
	"LA": {"Lao People's Democratic Republic"},
	"MD": {"Moldova, Republic of", "Republic of Moldova"},
	"MK": {"Macedonia"},
	"MM": {"Burma", "Myanmar (Burma)"},
	"NL": {"Netherlands", "Holland", "Netherlands, Kingdom of the"},
	"PS": {"Palestine, State of", "Palestinian Territories"},
	"RU": {"Russian Federation"},
	"SY": {"Syrian Arab Republic"},
	"SZ": {"Swaziland"},
	"TL": {"Timor-Leste"},
	"TR": {"Türkiye"},
	"TW": {"Taiwan, Province of China"},
	"TZ": {"Tanzania, United Republic of"},
	"US": {"United States", "US Virgin Islands"},
	"VA": {"Vatican", "Holy See"},
	"VE": {"Venezuela, Bolivarian Republic of"},
	"VN": {"Viet Nam"},
}

// indexNames maps the key of each code and name to its country.
func indexNames(regions []region) map[string]Country {
	names := make(map[string]Country)
	addKey := func(name string, country Country) {
		names[string(appendNameKey(nil, name))] = country
	}
	addName := func(name string, country Country) {
		name = strings.ReplaceAll(name, "St. ", "Saint ")
		for _, form := range []string{name, "The " + name, strings.Replace(name, "Saint", "St", 1)} {
			addKey(form, country)
			addKey(strings.Replace(form, " and ", " & ", 1), country)
		}
	}
	for i := range regions {
		country, properties := regions[i].country(), &regions[i].Properties
		if country == 0 || properties.Alpha3 == "" {
			continue
		}
		addKey(properties.Alpha2, country)
		addKey(properties.Alpha3, country)
		addName(properties.Name, country)
	}
	for code, others := range otherNames {
		for _, name := range others {
			addName(name, countryOf(code))
		}
	}
	return names
}
