BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0014');
CREATE TABLE atlas_entities (
	guid TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	type TEXT NOT NULL, 
	name TEXT NOT NULL, 
	deleted BOOLEAN NOT NULL, 
	pulled BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	owner TEXT, 
	tags JSON, 
	links JSON, 
	former_names JSON, 
	scores JSON, workings JSON, 
	PRIMARY KEY (guid)
);
INSERT INTO "atlas_entities" VALUES('hive_table:crm.customers@prod','dataset','hive_table','crm.customers@prod',0,0,0,0,'crm',NULL,NULL,NULL,'{}',NULL);
CREATE TABLE atlas_state (
	id INTEGER NOT NULL, 
	pulled_at DATETIME, 
	full_pull_at DATETIME, 
	watermark DATETIME, 
	publishing_since DATETIME, 
	selection TEXT, 
	hidden INTEGER NOT NULL, 
	set_up BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "atlas_state" VALUES(1,NULL,NULL,NULL,NULL,NULL,0,0);
CREATE TABLE atlas_unreadable (
	guid TEXT NOT NULL, 
	name TEXT NOT NULL, 
	problem TEXT NOT NULL, 
	dataset TEXT, 
	time DATETIME NOT NULL, 
	PRIMARY KEY (guid)
);
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	time DATETIME NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	reason TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,'2026-01-05 06:00:00.000000','qss','policy.apply','policy.yaml','defaults.clear_after: unset -> 0s; defaults.notify: added',NULL);
INSERT INTO "audit" VALUES(2,'2026-01-05 06:00:00.000000','qss','policy.apply','policy.yaml','domains.risk: added; domains.risk.hold_below: unset -> 70.0; domains.risk.owners: added; domains.risk.weights: added',NULL);
INSERT INTO "audit" VALUES(3,'2026-01-05 06:01:08.300000','qss','ack','postgres://db/fx.rates','ack 1 for fx; incident 5','none given');
INSERT INTO "audit" VALUES(4,'2026-01-05 06:01:08.300000','qss','reject','postgres://db/fx.rates','reject 2 for fx; incident 5; checks: check 0','inverted');
INSERT INTO "audit" VALUES(5,'2026-01-05 06:01:08.300000','qss','override','db.main.orders','override 3 for db; incident 2; until 2026-01-12 06:01 UTC; checks: filled','known');
INSERT INTO "audit" VALUES(6,'2026-01-05 06:01:08.300000','qss','override','crm.customers@prod','override 4 for crm; incident 1; checks: c1','a slip');
INSERT INTO "audit" VALUES(7,'2026-01-05 06:01:08.300000','qss','revoke','crm.customers@prod','override 4 for crm; incident 1; checks: c1','none given');
INSERT INTO "audit" VALUES(8,'2026-01-05 06:01:08.300000','qss','retire','crm.customers@prod','suite old','replaced');
INSERT INTO "audit" VALUES(9,'2026-01-05 06:01:09.300000','qss','release','postgres://db/fx.rates','release 5 for aml; incident 5; until 2026-01-05 10:01 UTC; checks: check 0','uses no yen');
INSERT INTO "audit" VALUES(10,'2026-01-05 06:01:09.300000','qss','token.create','gone','steward risk',NULL);
INSERT INTO "audit" VALUES(11,'2026-01-05 06:01:09.300000','qss','token.revoke','gone','',NULL);
INSERT INTO "audit" VALUES(12,'2026-01-05 08:00:00.000000','qss','token.create','of this sample store alone','admin',NULL);
CREATE TABLE builds (
	dataset TEXT NOT NULL, 
	run TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	finished_at DATETIME NOT NULL, 
	kind TEXT NOT NULL, 
	renamed_from TEXT, 
	revision BIGINT NOT NULL, partitions JSON, data_source TEXT, detail JSON, 
	PRIMARY KEY (dataset, run)
);
INSERT INTO "builds" VALUES('postgres://db/risk.exposure','755257ae9562ac6e','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000','unknown',NULL,10,NULL,NULL,NULL);
INSERT INTO "builds" VALUES('db.main.staged','2026-01-05 06:01:05+00:00','2026-01-05 06:01:05.000000','2026-01-05 06:01:06.000000','copy',NULL,19,NULL,'the default target',NULL);
INSERT INTO "builds" VALUES('db.main.totals','2026-01-05 06:01:05+00:00','2026-01-05 06:01:06.100000','2026-01-05 06:01:07.100000','increment',NULL,19,NULL,'the default target',NULL);
CREATE TABLE changes (
	revision BIGINT NOT NULL, 
	"key" BIGINT NOT NULL, 
	names JSON, 
	PRIMARY KEY (revision)
);
INSERT INTO "changes" VALUES(0,0,NULL);
INSERT INTO "changes" VALUES(1,8800728160497238407,'[]');
INSERT INTO "changes" VALUES(2,8768873516657634374,'[]');
INSERT INTO "changes" VALUES(3,5793711853875701435,'["aml.screening","crm.customers","risk.exposure"]');
INSERT INTO "changes" VALUES(4,4157495750520228545,'["db.main.orders"]');
INSERT INTO "changes" VALUES(5,887241514689682842,'[]');
INSERT INTO "changes" VALUES(6,6739594153846564527,'["risk.exposure"]');
INSERT INTO "changes" VALUES(7,8764759104573636167,'["crm.customers@prod"]');
INSERT INTO "changes" VALUES(8,903803144962744632,'["fx.rates"]');
INSERT INTO "changes" VALUES(9,4470366102968442118,'["postgres://db/risk.exposure","postgres://db/fx.rates"]');
INSERT INTO "changes" VALUES(10,729378547904295115,'[]');
INSERT INTO "changes" VALUES(11,3315130176763625428,'[]');
INSERT INTO "changes" VALUES(12,6232035648809868493,'[]');
INSERT INTO "changes" VALUES(13,5559575377044550876,'["fx.volumes","risk.limits"]');
INSERT INTO "changes" VALUES(14,7175903046242488669,'[]');
INSERT INTO "changes" VALUES(15,7893206474307147190,'[]');
INSERT INTO "changes" VALUES(16,7112029755790087149,'[]');
INSERT INTO "changes" VALUES(17,5830003767526246447,'["db.main.raw","db.main.staged","db.main.totals"]');
INSERT INTO "changes" VALUES(18,3241580994857554016,'[]');
INSERT INTO "changes" VALUES(19,1513436410164676319,'[]');
INSERT INTO "changes" VALUES(20,3676166516917291118,'["postgres://db/fx.rates"]');
INSERT INTO "changes" VALUES(21,239078152719916962,'["postgres://db/fx.rates"]');
INSERT INTO "changes" VALUES(22,3001641080962546328,'["db.main.orders"]');
INSERT INTO "changes" VALUES(23,1480512405707005522,'["crm.customers@prod"]');
INSERT INTO "changes" VALUES(24,272517974003705032,'["crm.customers@prod"]');
INSERT INTO "changes" VALUES(25,1072724162505611138,'["crm.customers","crm.customers@prod"]');
INSERT INTO "changes" VALUES(26,4505533826547667503,'[]');
INSERT INTO "changes" VALUES(27,6470742018884900878,'["postgres://db/fx.rates"]');
CREATE TABLE column_coverage (
	id INTEGER NOT NULL, 
	shares JSON, 
	as_of DATETIME, 
	claimed_until DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "column_coverage" VALUES(1,NULL,NULL,NULL);
CREATE TABLE contracts (
	id TEXT NOT NULL, 
	contract TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "contracts" VALUES('exposure','{"id":"exposure","version":null,"retired":false,"draft":false,"domain":"risk","owners":[],"subjects":[{"names":["risk.exposure"],"terms":[],"columns":[]}]}',6);
CREATE TABLE coverage_history (
	kind TEXT NOT NULL, 
	day TEXT NOT NULL, 
	as_of DATETIME NOT NULL, 
	shares JSON NOT NULL, 
	PRIMARY KEY (kind, day)
);
INSERT INTO "coverage_history" VALUES('datasets','2026-01-05','2026-01-05 06:01:09.300000','{"crm":0.0,"aml":0.0,"risk":1.0,"db":0.5,"fx":0.5,"":0.5}');
CREATE TABLE datasets (
	name TEXT NOT NULL, 
	source TEXT NOT NULL, 
	domain TEXT, 
	owners JSON, 
	aliases JSON, 
	tags JSON, 
	dropped_at DATETIME, 
	replaced_at DATETIME, written_at DATETIME, renamed_to TEXT, local_names JSON, revision BIGINT DEFAULT '0' NOT NULL, columns TEXT, sender TEXT, folder TEXT, 
	PRIMARY KEY (name, source)
);
INSERT INTO "datasets" VALUES('crm.customers','plain',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,3,NULL,NULL,NULL);
INSERT INTO "datasets" VALUES('aml.screening','plain',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,3,NULL,NULL,NULL);
INSERT INTO "datasets" VALUES('risk.exposure','plain',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,3,NULL,NULL,NULL);
INSERT INTO "datasets" VALUES('db.main.orders','dbt:shop',NULL,NULL,NULL,NULL,NULL,NULL,'2026-01-04 20:00:00.000000',NULL,NULL,4,NULL,NULL,'shop');
INSERT INTO "datasets" VALUES('crm.customers@prod','atlas',NULL,'["crm"]',NULL,NULL,NULL,NULL,NULL,NULL,NULL,7,NULL,NULL,NULL);
INSERT INTO "datasets" VALUES('postgres://db/fx.rates','openlineage',NULL,NULL,NULL,NULL,NULL,NULL,'1970-01-01 00:00:00.000000',NULL,NULL,9,'rate,unread,x,y,z',NULL,NULL);
INSERT INTO "datasets" VALUES('postgres://db/risk.exposure','openlineage',NULL,NULL,NULL,NULL,NULL,NULL,'2026-01-05 06:00:01.000000',NULL,NULL,9,'amount',NULL,NULL);
INSERT INTO "datasets" VALUES('fx.volumes','plain',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,13,NULL,NULL,NULL);
INSERT INTO "datasets" VALUES('risk.limits','plain',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,13,NULL,NULL,NULL);
INSERT INTO "datasets" VALUES('db.main.raw','dbt:p',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,17,NULL,NULL,NULL);
INSERT INTO "datasets" VALUES('db.main.staged','dbt:p',NULL,NULL,NULL,NULL,NULL,NULL,'2026-01-05 06:01:05.000000',NULL,NULL,17,NULL,NULL,'p');
INSERT INTO "datasets" VALUES('db.main.totals','dbt:p',NULL,NULL,NULL,NULL,NULL,NULL,'2026-01-05 06:01:05.000000',NULL,NULL,17,NULL,NULL,'p');
CREATE TABLE dbt_projects (
	source TEXT NOT NULL, 
	project TEXT NOT NULL, unparsed TEXT, 
	PRIMARY KEY (source)
);
INSERT INTO "dbt_projects" VALUES('dbt:shop','{"source":"dbt:shop","generated_at":"2026-01-04T20:00:00Z","invocation":"at -10","adapter":"","on_no_rows":false,"tables":{"model.shop.orders":"db.main.orders"},"tests":{"test.shop.filled":[["filled",[],"skipped",null,"validity","critical",1.0,false,null,null,null,null,null,null,null,"values",[],null,null],["db.main.orders"],true,true,false,null,"","all"]},"files":{"model.shop.orders":""},"selectors":{},"views":[],"incremental":{},"custom":[],"checksums":{},"sketches":{},"renamed_from":{},"left":{},"new_tables":{},"queries":{},"definitions":{"model.shop.orders":["79f00a66e7d92953","e4a6a0577479b2b4",[null,null,null,null,"e1b4f519c7db2487",false,true,false,null,null]]},"outlined":{},"parser":"7c8633167a9c3afd","described":[],"tested_at":"2026-01-04T20:00:00Z","emptied":{},"fresh_at":{}}',NULL);
INSERT INTO "dbt_projects" VALUES('dbt:p','{"source":"dbt:p","generated_at":"2026-01-05T06:01:05Z","invocation":"2026-01-05 06:01:05+00:00","adapter":"duckdb","on_no_rows":false,"tables":{"model.p.staged":"db.main.staged","model.p.totals":"db.main.totals"},"tests":{"source.p.raw":[["source freshness",[],"skipped","freshness","timeliness","critical",1.0,false,null,null,null,null,null,null,null,"values",[],null,null],["db.main.raw"],false,false,false,null,"",null],"test.p.unique":[["unique",["id"],"skipped","not_null","completeness","critical",1.0,false,null,null,null,null,null,null,null,"values",[],null,null],["db.main.staged"],true,true,false,null,"","all"]},"files":{"model.p.staged":"","model.p.totals":""},"selectors":{},"views":[],"incremental":{"model.p.totals":true},"custom":[],"checksums":{},"sketches":{},"renamed_from":{},"left":{},"new_tables":{},"queries":{},"definitions":{"model.p.staged":["f039bcbfe4b16f40","e4a6a0577479b2b4",[null,null,null,null,"730d0d3aa0b98d1d",false,true,true,null,null]],"model.p.totals":["6f52d55efd1adf68","e4a6a0577479b2b4",[null,null,null,null,"9b7489a8c44808cd",false,false,true,null,null]]},"outlined":{},"parser":"7bf4c3d5b0f8a318","described":[],"tested_at":"2026-01-05T06:01:08.300000Z","emptied":{},"fresh_at":{}}',NULL);
CREATE TABLE decisions (
	id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	domain TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	covers JSON NOT NULL, 
	incident BIGINT, 
	expires_at DATETIME, 
	revoked_at DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "decisions" VALUES(1,'ack','qss','none given','fx','postgres://db/fx.rates','2026-01-05 06:01:08.300000','[]',5,NULL,NULL);
INSERT INTO "decisions" VALUES(2,'reject','qss','inverted','fx','postgres://db/fx.rates','2026-01-05 06:01:08.300000','[["postgres://db/fx.rates","default","check 0",["rate"],null,true,"a67a5efee51f75cae9a091b17d96249b"]]',5,NULL,NULL);
INSERT INTO "decisions" VALUES(3,'override','qss','known','db','db.main.orders','2026-01-05 06:01:08.300000','[["db.main.orders","dbt:shop","filled",[],null,true,"e1478f1ee506734ca2819b2d2367a43c"]]',2,'2026-01-12 06:01:08.300000',NULL);
INSERT INTO "decisions" VALUES(4,'override','qss','a slip','crm','crm.customers@prod','2026-01-05 06:01:08.300000','[["crm.customers@prod","old","c1",[],null,false,"e5fe8639fc5363b9125e47d78bc9e23e"]]',1,NULL,'2026-01-05 06:01:08.300000');
INSERT INTO "decisions" VALUES(5,'release','qss','uses no yen','aml','postgres://db/fx.rates','2026-01-05 06:01:09.300000','[["postgres://db/fx.rates","default","check 0",["rate"],null,true,"a67a5efee51f75cae9a091b17d96249b"]]',5,'2026-01-05 10:01:09.300000',NULL);
CREATE TABLE definitions (
	dataset TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	writer TEXT NOT NULL, 
	first_at DATETIME NOT NULL, 
	last_at DATETIME NOT NULL, 
	digest TEXT, 
	definition JSON NOT NULL, 
	PRIMARY KEY (dataset, kind, writer, first_at)
);
INSERT INTO "definitions" VALUES('postgres://db/risk.exposure','sql','etl/risk.exposure','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000',NULL,'[null,null,null,null,null,false,false,true,null,null]');
INSERT INTO "definitions" VALUES('postgres://db/risk.exposure','schema','etl/risk.exposure','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000',NULL,'[null,null,null,null,null,false,true,true,null,{"amount":""}]');
CREATE TABLE destinations (
	name TEXT NOT NULL, 
	written BIGINT NOT NULL, 
	delivered BIGINT NOT NULL, 
	failures INTEGER NOT NULL, 
	paused_until DATETIME, 
	leased_until DATETIME, 
	error TEXT, 
	holder TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "destinations" VALUES('(defaults)/webhook',19,0,2,'2026-01-05 08:00:11.907249','2026-01-05 08:02:00.000000','the environment variable UNSET is not set',NULL);
CREATE TABLE ended_anomalies (
	serial INTEGER NOT NULL, 
	dataset TEXT NOT NULL, 
	series TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	outlier JSON NOT NULL, 
	passed_at DATETIME NOT NULL, 
	failed_at DATETIME NOT NULL, 
	last_at DATETIME NOT NULL, 
	mended_at DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	PRIMARY KEY (serial)
);
CREATE TABLE first_passes (
	name TEXT NOT NULL, 
	checks JSON NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE former_echoes (
	incident BIGINT NOT NULL, 
	root BIGINT NOT NULL, 
	PRIMARY KEY (incident)
);
CREATE TABLE former_feeds (
	serial INTEGER NOT NULL, 
	upstream TEXT NOT NULL, 
	downstream TEXT NOT NULL, 
	columns TEXT, 
	until DATETIME NOT NULL, was_all BOOLEAN DEFAULT 0 NOT NULL, last_run_at DATETIME, 
	PRIMARY KEY (serial)
);
CREATE TABLE holds (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	consumer TEXT, 
	question JSON NOT NULL, 
	reasons JSON NOT NULL, 
	enforced BOOLEAN NOT NULL, 
	placed_at DATETIME NOT NULL, 
	released_at DATETIME, datasets JSON DEFAULT '[]' NOT NULL, last_write BIGINT, 
	PRIMARY KEY (id)
);
INSERT INTO "holds" VALUES(1,'f93eaebddd85dd0b2e2f1c9d497bb19a','aml','{"inputs_of":"aml.screening"}','[{"code":"exposed","message":"postgres://db/risk.exposure was built while gating check check 0 (rate) failed on postgres://db/fx.rates, and is blocked until it is rebuilt in full. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":[],"column_path":[],"incident":5,"release":"qss close --reason=WHY -- postgres://db/fx.rates"}]',1,'2026-01-05 06:01:08.300000','2026-01-05 06:01:09.300000','["aml.screening"]',43);
INSERT INTO "holds" VALUES(2,'3f1103320be74775866227e507cdaa7d','db','{"inputs_of":"db.main.totals"}','[{"code":"blocked","message":"db.main.staged is blocked: check unique (id) failed on it. Owner: the db domain.","dataset":"db.main.staged","cause":"db.main.staged","domain":"db","owners":[],"checks":["unique"],"path":["db.main.staged"],"column_path":["*"],"incident":3,"release":"qss override db.main.staged ''--check=unique (id)'' --reason=WHY"}]',1,'2026-01-05 06:01:08.300000',NULL,'["db.main.totals"]',20);
INSERT INTO "holds" VALUES(3,'0b126054c03e8eb0d44fec53b634ebc3','risk','{"inputs_of":"postgres://db/risk.exposure"}','[{"code":"blocked","message":"postgres://db/fx.rates is blocked: gating check check 0 (rate) failed on it. Owner: the fx domain.","dataset":"postgres://db/fx.rates","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":["postgres://db/fx.rates"],"column_path":["rate"],"incident":5,"release":"qss override postgres://db/fx.rates ''--check=check 0 (rate)'' --reason=WHY"}]',1,'2026-01-05 06:01:08.300000','2026-01-05 06:01:09.300000','["postgres://db/risk.exposure"]',42);
INSERT INTO "holds" VALUES(4,'d2d6b69bf1cad23fabbd3b0a4cd07ebf',NULL,'{"dataset":["postgres://db/risk.exposure"]}','[{"code":"exposed","message":"postgres://db/risk.exposure was built while gating check check 0 (rate) failed on postgres://db/fx.rates, and is blocked until it is rebuilt in full. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":[],"column_path":[],"incident":5,"release":"qss close --reason=WHY -- postgres://db/fx.rates"}]',1,'2026-01-05 08:00:00.000000',NULL,'["postgres://db/risk.exposure"]',46);
CREATE TABLE incident_events (
	serial INTEGER NOT NULL, 
	incident BIGINT NOT NULL, 
	time DATETIME NOT NULL, 
	kind TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	actor TEXT, 
	PRIMARY KEY (serial)
);
INSERT INTO "incident_events" VALUES(1,1,'2026-01-05 06:01:08.300000','opened','own score 50.00; failing: c1',NULL);
INSERT INTO "incident_events" VALUES(2,2,'2026-01-05 06:01:08.300000','opened','own score 0.00; failing: filled',NULL);
INSERT INTO "incident_events" VALUES(3,3,'2026-01-05 06:01:08.300000','opened','own score 0.00; failing: unique (id)',NULL);
INSERT INTO "incident_events" VALUES(4,4,'2026-01-05 06:01:08.300000','opened','failing: anomaly (rows: 300, where other days have 6,606 to 15,874)',NULL);
INSERT INTO "incident_events" VALUES(5,5,'2026-01-05 06:01:08.300000','opened','own score 0.00; failing: check 0 (rate)',NULL);
INSERT INTO "incident_events" VALUES(6,6,'2026-01-05 06:01:08.300000','opened','own score 0.00; failing: c0',NULL);
INSERT INTO "incident_events" VALUES(7,5,'2026-01-05 06:01:08.300000','acknowledged','none given (ack 1 for fx)','qss');
INSERT INTO "incident_events" VALUES(8,5,'2026-01-05 06:01:08.300000','rejected','inverted (reject 2 for fx; checks: check 0). A request for a new batch is queued for (defaults)/webhook.','qss');
INSERT INTO "incident_events" VALUES(9,2,'2026-01-05 06:01:08.300000','overridden','known (override 3 for db; until 2026-01-12 06:01 UTC; checks: filled)','qss');
INSERT INTO "incident_events" VALUES(10,2,'2026-01-05 06:01:08.300000','cleared','its failures are overridden',NULL);
INSERT INTO "incident_events" VALUES(11,1,'2026-01-05 06:01:08.300000','overridden','a slip (override 4 for crm; checks: c1)','qss');
INSERT INTO "incident_events" VALUES(12,1,'2026-01-05 06:01:08.300000','cleared','its failures are overridden',NULL);
INSERT INTO "incident_events" VALUES(13,1,'2026-01-05 06:01:08.300000','revoked','none given (override 4 for crm; checks: c1)','qss');
INSERT INTO "incident_events" VALUES(14,5,'2026-01-05 06:01:09.300000','recovering','its checks pass; datasets to rebuild: 1',NULL);
INSERT INTO "incident_events" VALUES(15,5,'2026-01-05 06:01:09.300000','released','uses no yen (release 5 for aml; until 2026-01-05 10:01 UTC; checks: check 0)','qss');
CREATE TABLE incidents (
	id INTEGER NOT NULL, 
	dataset TEXT NOT NULL, 
	domain TEXT NOT NULL, 
	opened_at DATETIME NOT NULL, 
	failed_at DATETIME NOT NULL, 
	moved_at DATETIME NOT NULL, 
	clearing_since DATETIME, 
	cleared_at DATETIME, 
	paged_at DATETIME, 
	checks JSON NOT NULL, 
	told JSON NOT NULL, 
	worst_score FLOAT NOT NULL, 
	pages BOOLEAN NOT NULL, 
	echo_of BIGINT, 
	acknowledged_by TEXT, recovering BOOLEAN DEFAULT 0 NOT NULL, likely_causes JSON, asked JSON, mailed JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "incidents" VALUES(1,'crm.customers@prod','crm','2026-01-05 06:01:08.300000','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000','2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000','{}','{}',50.0,1,NULL,NULL,0,'[["crm.customers@prod",[],"likely",["On crm.customers@prod, c1 failed.","crm.customers@prod has no known inputs."],1767506403.0,false]]',NULL,NULL);
INSERT INTO "incidents" VALUES(2,'db.main.orders','db','2026-01-05 06:01:08.300000','2026-01-04 20:00:00.000000','2026-01-04 20:00:00.000000','2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000','{}','{}',0.0,1,NULL,NULL,0,'[["db.main.orders",[],"likely",["On db.main.orders, filled failed.","db.main.orders has no known inputs."],1767470400.0,false]]',NULL,NULL);
INSERT INTO "incidents" VALUES(3,'db.main.staged','db','2026-01-05 06:01:08.300000','2026-01-05 06:01:07.200000','2026-01-05 06:01:07.200000',NULL,NULL,'2026-01-05 06:01:08.300000','{"dbt:p: unique (id)":null}','{}',0.0,1,NULL,NULL,0,'[["db.main.staged",["id"],"likely",["On db.main.staged, unique (id) failed.","db.main.staged has no known inputs."],1767506467.2,false]]',NULL,NULL);
INSERT INTO "incidents" VALUES(4,'fx.volumes','fx','2026-01-05 06:01:08.300000','2026-01-05 06:00:04.000000','2026-01-05 06:00:04.000000',NULL,NULL,'2026-01-05 06:01:08.300000','{"(monitors): anomaly:rows":null}','{}',100.0,1,NULL,NULL,0,'[["fx.volumes",[],"likely",["On fx.volumes, there is an anomaly (rows: 300, where other days have 6,606 to 15,874).","fx.volumes has no known inputs."],1767592803.0,true]]','{"fx.volumes":"likely"}',NULL);
INSERT INTO "incidents" VALUES(5,'postgres://db/fx.rates','fx','2026-01-05 06:01:08.300000','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000','2026-01-05 06:01:09.300000',NULL,'2026-01-05 06:01:09.300000','{}','{"aml":{"aml.screening":2},"risk":{"postgres://db/risk.exposure":2}}',0.0,1,NULL,'qss',1,'[["postgres://db/fx.rates",["rate"],"likely",["On postgres://db/fx.rates, check 0 (rate) failed.","postgres://db/fx.rates has no known inputs."],1767506401.0,false]]',NULL,NULL);
INSERT INTO "incidents" VALUES(6,'risk.limits','risk','2026-01-05 06:01:08.300000','2026-01-05 06:00:05.000000','2026-01-05 06:00:05.000000',NULL,NULL,'2026-01-05 06:01:08.300000','{"default: c0":null}','{}',0.0,1,4,NULL,0,NULL,NULL,NULL);
CREATE TABLE job_outputs (
	job TEXT NOT NULL, 
	output TEXT NOT NULL, 
	writes JSON NOT NULL, 
	PRIMARY KEY (job, output)
);
INSERT INTO "job_outputs" VALUES('etl/risk.exposure','postgres://db/risk.exposure','[["run at -10",null,"2026-01-05T06:00:01Z","2026-01-05T06:00:01Z",["postgres://db/fx.rates"],"{\"postgres://db/fx.rates\":[true,\"rate,\",\"amount,\"]}"]]');
CREATE TABLE jobs (
	source TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	inputs JSON NOT NULL, 
	outputs JSON NOT NULL, 
	changed_at DATETIME, columns TEXT, 
	PRIMARY KEY (source, "key")
);
INSERT INTO "jobs" VALUES('plain','aml.screening','["crm.customers","risk.exposure"]','["aml.screening"]',NULL,NULL);
INSERT INTO "jobs" VALUES('openlineage','etl/risk.exposure -> postgres://db/risk.exposure','["postgres://db/fx.rates"]','["postgres://db/risk.exposure"]','2026-01-05 06:00:01.000000','{"postgres://db/fx.rates":[true,"rate,","amount,"]}');
INSERT INTO "jobs" VALUES('plain','risk.limits','["fx.volumes"]','["risk.limits"]',NULL,NULL);
INSERT INTO "jobs" VALUES('dbt:p','model.p.totals','["db.main.staged"]','["db.main.totals"]',NULL,NULL);
CREATE TABLE jobs_by_output (
	output TEXT NOT NULL, 
	source TEXT NOT NULL, 
	"key" TEXT NOT NULL
);
INSERT INTO "jobs_by_output" VALUES('aml.screening','plain','aml.screening');
INSERT INTO "jobs_by_output" VALUES('postgres://db/risk.exposure','openlineage','etl/risk.exposure -> postgres://db/risk.exposure');
INSERT INTO "jobs_by_output" VALUES('risk.limits','plain','risk.limits');
INSERT INTO "jobs_by_output" VALUES('db.main.totals','dbt:p','model.p.totals');
CREATE TABLE monitors (
	dataset TEXT NOT NULL, 
	series TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	is_arrival BOOLEAN NOT NULL, 
	learning BOOLEAN NOT NULL, 
	outliers JSON, 
	due JSON, 
	passed_at DATETIME, 
	failed_at DATETIME, 
	anomalous_from FLOAT, 
	revision BIGINT NOT NULL, 
	history BLOB NOT NULL, 
	arrivals BLOB NOT NULL, 
	PRIMARY KEY (dataset, series)
);
INSERT INTO "monitors" VALUES('postgres://db/risk.exposure','builds','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000',1,1,NULL,NULL,NULL,NULL,NULL,0,X'0228B52FFD2037B9010027000000010000005B5B5D2C5B313736373539323830312E302C7B22616D6F756E74223A22227D2C7B7D2C7B7D5D5D000040D8D456DA41',X'010061535B690000000061535B6900000000');
INSERT INTO "monitors" VALUES('fx.volumes','whole table','2026-01-05 06:00:04.000000','2026-01-05 06:00:04.000000',0,0,'[["rows",null,300,{"high":[7872,13321],"medium":[6606,15874],"low":[5306,19763]},"other days",null]]',NULL,'2026-01-05 06:00:03.000000','2026-01-05 06:00:04.000000',0.0,15,X'0228B52FFD606703550A00040F680000001D0000005B5B5B22726F7773222C6E756C6C5D2C5B226E756C6C5F7368617265222C22782279225D5D2C5B313736373539323830342E302C7B2278223A226E756D626572222C22797D2C7B7D2C7B7D5D5D0000C0589A4DDA410000C0B8EE18434E7897D8EB38404F9894F8E8583D50B89118E6783A51D88E38E3983752F88B58E0B83453188978DDD83154388698DAF82E555883B8D7182C56788000D9D40000CAC3400000000080F2001BC4804300A4C380CC00F5801DC4004680A6C300CF80F70020C4804800A9C380D100FA8022C4004B80ABC300D480FC0025C4804D00AEC380D600FF8027C400C072013F20F095031B1090DDB70A0166DC31F0E03B0EBE63E0C1770CBE63E0C1770C7EC7C083EF187CC7C083EF187CC7E1671C6E03E3C1770C3CF88E810FBE63E0C1770C3CF88E8107DF71E0C1770C3C18DD6172B441DA5E6C4E65',X'01000000000000000000');
INSERT INTO "monitors" VALUES('db.main.staged','builds','2026-01-05 06:01:06.000000','2026-01-05 06:01:08.300000',1,1,NULL,NULL,NULL,NULL,NULL,0,X'0228B52FFD203EF1010025000000010000005B5B5B226475726174696F6E222C6E756C6C5D5D2C5B6E756C6C2C7B7D2C7B7D2C7B7D5D5D000080E8D456DA41000000000000F03F00',X'0100A4535B6900000000A2535B6900000000');
INSERT INTO "monitors" VALUES('db.main.totals','builds','2026-01-05 06:01:07.100000','2026-01-05 06:01:08.300000',1,1,NULL,NULL,NULL,NULL,NULL,0,X'0228B52FFD202421010014000000010000005B5B5D2C5B6E756C6C2C7B7D2C7B7D2C7B7D5D5D6666C6E8D456DA41',X'0100A4535B6900000000A3535B6900000000');
INSERT INTO "monitors" VALUES('db.main.totals','increments','2026-01-05 06:01:07.100000','2026-01-05 06:01:08.300000',0,1,NULL,NULL,NULL,NULL,NULL,0,X'0228B52FFD203EF1010025000000010000005B5B5B226475726174696F6E222C6E756C6C5D5D2C5B6E756C6C2C7B7D2C7B7D2C7B7D5D5D6666C6E8D456DA41000000000000F03F00',X'01000000000000000000');
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	destination TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	payload JSON NOT NULL, 
	version INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	written_at DATETIME NOT NULL, 
	due_at DATETIME NOT NULL, 
	dead BOOLEAN NOT NULL, 
	error TEXT
);
INSERT INTO "outbox" VALUES(1,'(defaults)/webhook','incident.opened','crm','{"id":"fb541f6b-0337-4b6b-b888-0d10369f3142","event":"incident.opened","time":"2026-01-05T06:01:08.300000Z","domain":"crm","title":"[QSS] crm.customers@prod is failing","text":"crm.customers@prod is failing.\n- failed: c1\nIts own score is 50.00.\nIt reaches 1 dataset: aml 1.\n\nHeld: 1 job or dashboard (aml 1): aml.screening.\n\nThe fault most likely began on crm.customers@prod itself.\n- crm.customers@prod has no known inputs.\n\nOn it? qss ack 1\nThe evidence, and what else is suspect: qss why crm.customers@prod\n\nhttp://127.0.0.1:8000/ui/incidents/1","link":"http://127.0.0.1:8000/ui/incidents/1","incident":{"id":1,"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"state":"open","own_score":50.0,"worst_score":50.0,"blocking":false,"failing_checks":["c1"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:03Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":1,"likely_cause":"crm.customers@prod"},"changes":[{"change":"opened","id":1,"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"state":"open","own_score":50.0,"worst_score":50.0,"blocking":false,"failing_checks":["c1"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:03Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":1,"likely_cause":"crm.customers@prod"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"columns":[],"certainty":"likely","evidence":["On crm.customers@prod, c1 failed.","crm.customers@prod has no known inputs."]}],"failures":[{"rows_failed":null,"found":null,"message":null,"see":null,"file":null,"rerun":null,"dataset":"crm.customers@prod","check":"c1","suite":"old","errored":false,"blocks":false}],"held":{"total":1,"is_complete":true,"by_domain":{"aml":1},"datasets":["aml.screening"]},"next_steps":[{"when":"On it?","command":"qss ack 1"},{"when":"The evidence, and what else is suspect:","command":"qss why crm.customers@prod"}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(2,'(defaults)/webhook','incident.opened','db','{"id":"b7c0b71a-8943-48cc-a534-a227042be8f7","event":"incident.opened","time":"2026-01-05T06:01:08.300000Z","domain":"db","title":"[QSS] db.main.orders is failing","text":"db.main.orders is failing.\n- failed: filled\n  Its message may quote rows, so it is not kept: see dbt''s log or run_results.json\nThis blocks it, and what is built from the bad data.\n\nThe fault most likely began on db.main.orders itself.\n- db.main.orders has no known inputs.\n\nOnce it is fixed: qss dbt build --select orders\nOn it? qss ack 2\nIs the data right after all? qss override db.main.orders --reason WHY\nThe evidence, and what else is suspect: qss why db.main.orders\n\nhttp://127.0.0.1:8000/ui/incidents/2","link":"http://127.0.0.1:8000/ui/incidents/2","incident":{"id":2,"dataset":"db.main.orders","domain":"db","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["filled"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-04T20:00:00Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":0,"likely_cause":"db.main.orders"},"changes":[{"change":"opened","id":2,"dataset":"db.main.orders","domain":"db","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["filled"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-04T20:00:00Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":0,"likely_cause":"db.main.orders"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"db.main.orders","domain":"db","owners":[],"columns":[],"certainty":"likely","evidence":["On db.main.orders, filled failed.","db.main.orders has no known inputs."]}],"failures":[{"rows_failed":null,"found":null,"message":null,"see":"dbt''s log or run_results.json","file":null,"rerun":"qss dbt build --select orders","dataset":"db.main.orders","check":"filled","suite":"dbt:shop","errored":false,"blocks":true}],"held":{"total":0,"is_complete":true,"by_domain":{},"datasets":[]},"next_steps":[{"when":"Once it is fixed:","command":"qss dbt build --select orders"},{"when":"On it?","command":"qss ack 2"},{"when":"Is the data right after all?","command":"qss override db.main.orders --reason WHY"},{"when":"The evidence, and what else is suspect:","command":"qss why db.main.orders"}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(3,'(defaults)/webhook','incident.opened','db','{"id":"06c8c5bb-1acc-4fb1-9973-358418aeb955","event":"incident.opened","time":"2026-01-05T06:01:08.300000Z","domain":"db","title":"[QSS] db.main.staged is failing","text":"db.main.staged is failing.\n- failed: unique (id)\n  Its message may quote rows, so it is not kept: see dbt''s log or run_results.json\nThis blocks it, and what is built from the bad data.\nIt reaches 1 dataset: db 1.\n\nHeld: 1 job or dashboard (db 1): db.main.totals.\n\nThe fault most likely began on db.main.staged itself.\n- db.main.staged has no known inputs.\n\nOnce it is fixed: qss dbt build --select staged\nOn it? qss ack 3\nIs the data right after all? qss override db.main.staged --reason WHY\nThe evidence, and what else is suspect: qss why db.main.staged\n\nhttp://127.0.0.1:8000/ui/incidents/3","link":"http://127.0.0.1:8000/ui/incidents/3","incident":{"id":3,"dataset":"db.main.staged","domain":"db","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["unique (id)"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:01:07.200000Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":1,"likely_cause":"db.main.staged"},"changes":[{"change":"opened","id":3,"dataset":"db.main.staged","domain":"db","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["unique (id)"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:01:07.200000Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":1,"likely_cause":"db.main.staged"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"db.main.staged","domain":"db","owners":[],"columns":["id"],"certainty":"likely","evidence":["On db.main.staged, unique (id) failed.","db.main.staged has no known inputs."]}],"failures":[{"rows_failed":null,"found":null,"message":null,"see":"dbt''s log or run_results.json","file":null,"rerun":"qss dbt build --select staged","dataset":"db.main.staged","check":"unique (id)","suite":"dbt:p","errored":false,"blocks":true}],"held":{"total":1,"is_complete":true,"by_domain":{"db":1},"datasets":["db.main.totals"]},"next_steps":[{"when":"Once it is fixed:","command":"qss dbt build --select staged"},{"when":"On it?","command":"qss ack 3"},{"when":"Is the data right after all?","command":"qss override db.main.staged --reason WHY"},{"when":"The evidence, and what else is suspect:","command":"qss why db.main.staged"}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(4,'(defaults)/webhook','incident.opened','fx','{"id":"73996d0b-3e3f-412c-add7-f2d850111f05","event":"incident.opened","time":"2026-01-05T06:01:08.300000Z","domain":"fx","title":"[QSS] fx.volumes has an anomaly","text":"fx.volumes has an anomaly.\n- anomaly: rows: 300, where other days have 6,606 to 15,874\nThat may be why risk.limits went wrong, which is built from it.\nIt reaches 1 dataset: risk 1.\n\nThe fault most likely began on fx.volumes itself.\n- fx.volumes has no known inputs.\n\nOn it? qss ack 4\nIs it normal? qss accept fx.volumes --reason WHY\nThe evidence, and what else is suspect: qss why fx.volumes\n\nhttp://127.0.0.1:8000/ui/incidents/4","link":"http://127.0.0.1:8000/ui/incidents/4","incident":{"id":4,"dataset":"fx.volumes","domain":"fx","owners":[],"state":"open","own_score":null,"worst_score":100.0,"blocking":false,"failing_checks":[],"anomalies":["rows: 300, where other days have 6,606 to 15,874"],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:04Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":["risk.limits"],"blocking_echoes":["risk.limits"],"open_echoes":1,"clears_at":null,"reach":1,"likely_cause":"fx.volumes"},"changes":[{"change":"opened","id":4,"dataset":"fx.volumes","domain":"fx","owners":[],"state":"open","own_score":null,"worst_score":100.0,"blocking":false,"failing_checks":[],"anomalies":["rows: 300, where other days have 6,606 to 15,874"],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:04Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":["risk.limits"],"blocking_echoes":["risk.limits"],"open_echoes":1,"clears_at":null,"reach":1,"likely_cause":"fx.volumes"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"fx.volumes","domain":"fx","owners":[],"columns":[],"certainty":"likely","evidence":["On fx.volumes, there is an anomaly (rows: 300, where other days have 6,606 to 15,874).","fx.volumes has no known inputs."]}],"failures":[],"held":{"total":0,"is_complete":true,"by_domain":{},"datasets":[]},"next_steps":[{"when":"On it?","command":"qss ack 4"},{"when":"Is it normal?","command":"qss accept fx.volumes --reason WHY"},{"when":"The evidence, and what else is suspect:","command":"qss why fx.volumes"}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(5,'(defaults)/webhook','incident.opened','risk','{"id":"552be74d-0c7d-40ba-86b0-7ff817957777","event":"incident.opened","time":"2026-01-05T06:01:08.300000Z","domain":"risk","title":"[QSS] risk.limits is failing, after fx.volumes","text":"risk.limits is failing.\n- failed: c0\nThis blocks it, and what is built from the bad data.\n\nCause: fx.volumes, in fx.\n- anomaly: rows: 300, where other days have 6,606 to 15,874\nAsk: the fx domain\n\nThe fault most likely began on fx.volumes itself.\n- fx.volumes has no known inputs.\n\nOn it? qss ack 6\nIs the data right after all? qss override risk.limits --reason WHY\nThe evidence, and what else is suspect: qss why fx.volumes\n\nhttp://127.0.0.1:8000/ui/incidents/4","link":"http://127.0.0.1:8000/ui/incidents/4","incident":{"id":4,"dataset":"fx.volumes","domain":"fx","owners":[],"state":"open","own_score":null,"worst_score":100.0,"blocking":false,"failing_checks":[],"anomalies":["rows: 300, where other days have 6,606 to 15,874"],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:04Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":["risk.limits"],"blocking_echoes":["risk.limits"],"open_echoes":1,"clears_at":null,"reach":1,"likely_cause":"fx.volumes"},"changes":[{"change":"opened","id":6,"dataset":"risk.limits","domain":"risk","owners":["risk@example.com"],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["c0"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:05Z","cleared_at":null,"acknowledged_by":null,"echo_of":4,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":0,"likely_cause":"fx.volumes"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"fx.volumes","domain":"fx","owners":[],"columns":[],"certainty":"likely","evidence":["On fx.volumes, there is an anomaly (rows: 300, where other days have 6,606 to 15,874).","fx.volumes has no known inputs."]}],"failures":[{"rows_failed":null,"found":null,"message":null,"see":null,"file":null,"rerun":null,"dataset":"risk.limits","check":"c0","suite":"default","errored":false,"blocks":true}],"held":{"total":0,"is_complete":true,"by_domain":{},"datasets":[]},"next_steps":[{"when":"On it?","command":"qss ack 6"},{"when":"Is the data right after all?","command":"qss override risk.limits --reason WHY"},{"when":"The evidence, and what else is suspect:","command":"qss why fx.volumes"}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(6,'(defaults)/webhook','incident.affected','aml','{"id":"f63e333b-519b-45a5-8f5a-0e5dc449077b","event":"incident.affected","time":"2026-01-05T06:01:08.300000Z","domain":"aml","title":"[QSS] 1 dataset of aml fell because of postgres://db/fx.rates","text":"1 dataset fell below a threshold:\n- aml.screening: critical, trust 36.00\n\nCause: postgres://db/fx.rates, in fx.\n- failed: check 0 (rate)\nThis blocks it, and what is built from the bad data.\nAsk: the fx domain\n\nHeld: 2 jobs or dashboards (aml 1, risk 1): aml.screening and postgres://db/risk.exposure.\n\nTo go on anyway: qss release 5 --consumer aml --for 4h --reason WHY\n\nhttp://127.0.0.1:8000/ui/incidents/5","link":"http://127.0.0.1:8000/ui/incidents/5","incident":{"id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"},"changes":[],"fallen":[{"cause":"postgres://db/fx.rates","dataset":"aml.screening","domain":"aml","cqs":null,"upstream_score":36.0,"trust_score":36.0,"status":"critical","stale":false,"validated_at":null,"suspect":false}],"fallen_count":1,"causes":[{"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"columns":["rate"],"certainty":"likely","evidence":["On postgres://db/fx.rates, check 0 (rate) failed.","postgres://db/fx.rates has no known inputs."]}],"failures":[{"rows_failed":null,"found":null,"message":null,"see":null,"file":null,"rerun":null,"dataset":"postgres://db/fx.rates","check":"check 0 (rate)","suite":"default","errored":false,"blocks":true}],"held":{"total":2,"is_complete":true,"by_domain":{"aml":1,"risk":1},"datasets":["aml.screening","postgres://db/risk.exposure"]},"next_steps":[{"when":"To go on anyway:","command":"qss release 5 --consumer aml --for 4h --reason WHY"}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(7,'(defaults)/webhook','incident.opened','fx','{"id":"214066a2-60df-432a-8de9-2a6be0bb6a02","event":"incident.opened","time":"2026-01-05T06:01:08.300000Z","domain":"fx","title":"[QSS] postgres://db/fx.rates is failing","text":"postgres://db/fx.rates is failing.\n- failed: check 0 (rate)\nThis blocks it, and what is built from the bad data.\nIt reaches 2 datasets: aml 1, risk 1.\n\nHeld: 2 jobs or dashboards (aml 1, risk 1): aml.screening and postgres://db/risk.exposure.\n\nThe fault most likely began on postgres://db/fx.rates itself.\n- postgres://db/fx.rates has no known inputs.\n\nOn it? qss ack 5\nIs the data right after all? qss override postgres://db/fx.rates --reason WHY\nThe evidence, and what else is suspect: qss why postgres://db/fx.rates\n\nhttp://127.0.0.1:8000/ui/incidents/5","link":"http://127.0.0.1:8000/ui/incidents/5","incident":{"id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"},"changes":[{"change":"opened","id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"columns":["rate"],"certainty":"likely","evidence":["On postgres://db/fx.rates, check 0 (rate) failed.","postgres://db/fx.rates has no known inputs."]}],"failures":[{"rows_failed":null,"found":null,"message":null,"see":null,"file":null,"rerun":null,"dataset":"postgres://db/fx.rates","check":"check 0 (rate)","suite":"default","errored":false,"blocks":true}],"held":{"total":2,"is_complete":true,"by_domain":{"aml":1,"risk":1},"datasets":["aml.screening","postgres://db/risk.exposure"]},"next_steps":[{"when":"On it?","command":"qss ack 5"},{"when":"Is the data right after all?","command":"qss override postgres://db/fx.rates --reason WHY"},{"when":"The evidence, and what else is suspect:","command":"qss why postgres://db/fx.rates"}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(8,'(defaults)/webhook','incident.affected','risk','{"id":"e9d81650-0612-4f5f-8407-62f5bb98284d","event":"incident.affected","time":"2026-01-05T06:01:08.300000Z","domain":"risk","title":"[QSS] 1 dataset of risk fell because of postgres://db/fx.rates","text":"1 dataset fell below a threshold:\n- postgres://db/risk.exposure: critical, trust 20.00\n\nCause: postgres://db/fx.rates, in fx.\n- failed: check 0 (rate)\nThis blocks it, and what is built from the bad data.\nAsk: the fx domain\n\nHeld: 2 jobs or dashboards (aml 1, risk 1): postgres://db/risk.exposure and aml.screening.\n\nTo go on anyway: qss release 5 --consumer risk --for 4h --reason WHY\n\nhttp://127.0.0.1:8000/ui/incidents/5","link":"http://127.0.0.1:8000/ui/incidents/5","incident":{"id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"},"changes":[],"fallen":[{"cause":"postgres://db/fx.rates","dataset":"postgres://db/risk.exposure","domain":"risk","cqs":100.0,"upstream_score":20.0,"trust_score":20.0,"status":"critical","stale":false,"validated_at":"2026-01-05T06:00:02Z","suspect":false}],"fallen_count":1,"causes":[{"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"columns":["rate"],"certainty":"likely","evidence":["On postgres://db/fx.rates, check 0 (rate) failed.","postgres://db/fx.rates has no known inputs."]}],"failures":[{"rows_failed":null,"found":null,"message":null,"see":null,"file":null,"rerun":null,"dataset":"postgres://db/fx.rates","check":"check 0 (rate)","suite":"default","errored":false,"blocks":true}],"held":{"total":2,"is_complete":true,"by_domain":{"aml":1,"risk":1},"datasets":["postgres://db/risk.exposure","aml.screening"]},"next_steps":[{"when":"To go on anyway:","command":"qss release 5 --consumer risk --for 4h --reason WHY"}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(9,'(defaults)/webhook','hold.placed','risk','{"id":"fd674c72-22f7-424c-a155-9ab203c7f83b","event":"hold.placed","time":"2026-01-05T06:01:08.300000Z","domain":"risk","datasets":["postgres://db/risk.exposure"],"holds":[{"id":3,"consumer":"risk","datasets":["postgres://db/risk.exposure"],"question":{"inputs_of":"postgres://db/risk.exposure"},"reasons":[{"code":"blocked","message":"postgres://db/fx.rates is blocked: gating check check 0 (rate) failed on it. Owner: the fx domain.","dataset":"postgres://db/fx.rates","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":["postgres://db/fx.rates"],"column_path":["rate"],"incident":5,"release":"qss override postgres://db/fx.rates ''--check=check 0 (rate)'' --reason=WHY"}],"enforced":true,"placed_at":"2026-01-05T06:01:08.300000Z","released_at":null}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(10,'(defaults)/webhook','hold.placed','db','{"id":"312c8c20-6bc9-4ee5-a752-89038dddc08a","event":"hold.placed","time":"2026-01-05T06:01:08.300000Z","domain":"db","datasets":["db.main.totals"],"holds":[{"id":2,"consumer":"db","datasets":["db.main.totals"],"question":{"inputs_of":"db.main.totals"},"reasons":[{"code":"blocked","message":"db.main.staged is blocked: check unique (id) failed on it. Owner: the db domain.","dataset":"db.main.staged","cause":"db.main.staged","domain":"db","owners":[],"checks":["unique"],"path":["db.main.staged"],"column_path":["*"],"incident":3,"release":"qss override db.main.staged ''--check=unique (id)'' --reason=WHY"}],"enforced":true,"placed_at":"2026-01-05T06:01:08.300000Z","released_at":null}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(11,'(defaults)/webhook','hold.placed','aml','{"id":"6ccd8861-a5c2-412e-bb79-e85f85c8a447","event":"hold.placed","time":"2026-01-05T06:01:08.300000Z","domain":"aml","datasets":["aml.screening"],"holds":[{"id":1,"consumer":"aml","datasets":["aml.screening"],"question":{"inputs_of":"aml.screening"},"reasons":[{"code":"low_trust","message":"crm.customers@prod has trust 50.00, below 60: check c1 failed on it. Owner: crm.","dataset":"crm.customers@prod","cause":"crm.customers@prod","domain":"crm","owners":["crm"],"checks":["c1"],"path":["crm.customers@prod"],"column_path":["*"],"incident":1,"release":"qss override crm.customers@prod --check=c1 --reason=WHY"},{"code":"blocked","message":"postgres://db/risk.exposure is blocked: gating check check 0 (rate) failed on postgres://db/fx.rates, 1 hop upstream. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":["postgres://db/fx.rates","postgres://db/risk.exposure"],"column_path":["rate","amount"],"incident":5,"release":"qss override postgres://db/fx.rates ''--check=check 0 (rate)'' --reason=WHY"}],"enforced":true,"placed_at":"2026-01-05T06:01:08.300000Z","released_at":null}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(12,'(defaults)/webhook','incident.rejected','fx','{"id":"0b9f200f-3327-44a8-a08e-c166b9fd218e","event":"incident.rejected","time":"2026-01-05T06:01:08.300000Z","domain":"fx","title":"[QSS] postgres://db/fx.rates was rejected: send a new batch","text":"postgres://db/fx.rates was rejected: send a new batch.\n- failed: check 0 (rate)\nThis blocks it, and what is built from the bad data.\nIt reaches 2 datasets: aml 1, risk 1.\n\nqss: inverted\n\nHeld: 2 jobs or dashboards (aml 1, risk 1): aml.screening and postgres://db/risk.exposure.\n\nThe fault most likely began on postgres://db/fx.rates itself.\n- postgres://db/fx.rates has no known inputs.\n\nThe evidence, and what else is suspect: qss why postgres://db/fx.rates\n\nhttp://127.0.0.1:8000/ui/incidents/5","link":"http://127.0.0.1:8000/ui/incidents/5","incident":{"id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"acknowledged","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"},"changes":[{"change":"rejected","id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"acknowledged","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"columns":["rate"],"certainty":"likely","evidence":["On postgres://db/fx.rates, check 0 (rate) failed.","postgres://db/fx.rates has no known inputs."]}],"failures":[{"rows_failed":null,"found":null,"message":null,"see":null,"file":null,"rerun":null,"dataset":"postgres://db/fx.rates","check":"check 0 (rate)","suite":"default","errored":false,"blocks":true}],"held":{"total":2,"is_complete":true,"by_domain":{"aml":1,"risk":1},"datasets":["aml.screening","postgres://db/risk.exposure"]},"next_steps":[{"when":"The evidence, and what else is suspect:","command":"qss why postgres://db/fx.rates"}]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(13,'(defaults)/webhook','incident.cleared','db','{"id":"65e0c098-c992-47f1-b7b0-ded83b78bb87","event":"incident.cleared","time":"2026-01-05T06:01:08.300000Z","domain":"db","title":"[QSS] db.main.orders has cleared","text":"db.main.orders has cleared.\n\nWhy: its failures are overridden.\n\nhttp://127.0.0.1:8000/ui/incidents/2","link":"http://127.0.0.1:8000/ui/incidents/2","incident":{"id":2,"dataset":"db.main.orders","domain":"db","owners":[],"state":"cleared","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-04T20:00:00Z","cleared_at":"2026-01-05T06:01:08.300000Z","acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":0,"likely_cause":"db.main.orders"},"changes":[{"change":"cleared","id":2,"dataset":"db.main.orders","domain":"db","owners":[],"state":"cleared","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-04T20:00:00Z","cleared_at":"2026-01-05T06:01:08.300000Z","acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":0,"likely_cause":"db.main.orders"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"db.main.orders","domain":"db","owners":[],"columns":[],"certainty":"likely","evidence":["On db.main.orders, filled failed.","db.main.orders has no known inputs."]}],"failures":[],"held":{"total":0,"is_complete":true,"by_domain":{},"datasets":[]},"next_steps":[]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(14,'(defaults)/webhook','incident.cleared','crm','{"id":"455dffc7-e1a4-4b09-a874-87ea3236908e","event":"incident.cleared","time":"2026-01-05T06:01:08.300000Z","domain":"crm","title":"[QSS] crm.customers@prod has cleared","text":"crm.customers@prod has cleared.\n\nWhy: its failures are overridden.\n\nhttp://127.0.0.1:8000/ui/incidents/1","link":"http://127.0.0.1:8000/ui/incidents/1","incident":{"id":1,"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"state":"cleared","own_score":100.0,"worst_score":50.0,"blocking":false,"failing_checks":[],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:03Z","cleared_at":"2026-01-05T06:01:08.300000Z","acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":1,"likely_cause":"crm.customers@prod"},"changes":[{"change":"cleared","id":1,"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"state":"cleared","own_score":100.0,"worst_score":50.0,"blocking":false,"failing_checks":[],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:03Z","cleared_at":"2026-01-05T06:01:08.300000Z","acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":1,"likely_cause":"crm.customers@prod"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"columns":[],"certainty":"likely","evidence":["On crm.customers@prod, c1 failed.","crm.customers@prod has no known inputs."]}],"failures":[],"held":{"total":0,"is_complete":true,"by_domain":{},"datasets":[]},"next_steps":[]}',0,0,'2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',0,NULL);
INSERT INTO "outbox" VALUES(15,'(defaults)/webhook','incident.recovering','fx','{"id":"ff9770e4-3e93-4d08-95ce-69a495d64163","event":"incident.recovering","time":"2026-01-05T06:01:09.300000Z","domain":"fx","title":"[QSS] postgres://db/fx.rates is fixed, and what was built from it must be rebuilt","text":"postgres://db/fx.rates is fixed, and what was built from it must be rebuilt.\n\nHeld: 1 job or dashboard (aml 1): aml.screening.\n\nWhat to rebuild, in order: qss recovery 5\n\nhttp://127.0.0.1:8000/ui/incidents/5","link":"http://127.0.0.1:8000/ui/incidents/5","incident":{"id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"recovering","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"},"changes":[{"change":"recovering","id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"recovering","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"columns":["rate"],"certainty":"likely","evidence":["On postgres://db/fx.rates, check 0 (rate) failed.","postgres://db/fx.rates has no known inputs."]}],"failures":[],"held":{"total":1,"is_complete":true,"by_domain":{"aml":1},"datasets":["aml.screening"]},"next_steps":[{"when":"What to rebuild, in order:","command":"qss recovery 5"}]}',0,0,'2026-01-05 06:01:09.300000','2026-01-05 06:01:09.300000',0,NULL);
INSERT INTO "outbox" VALUES(16,'(defaults)/webhook','incident.recovering','risk','{"id":"5f3dd029-92d7-4241-9b4f-deb7f5243040","event":"incident.recovering","time":"2026-01-05T06:01:09.300000Z","domain":"risk","title":"[QSS] postgres://db/fx.rates is fixed, and what was built from it must be rebuilt","text":"postgres://db/fx.rates is fixed, and what was built from it must be rebuilt.\n\nHeld: 1 job or dashboard (aml 1): aml.screening.\n\nWhat to rebuild, in order: qss recovery 5\n\nhttp://127.0.0.1:8000/ui/incidents/5","link":"http://127.0.0.1:8000/ui/incidents/5","incident":{"id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"recovering","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"},"changes":[{"change":"recovering","id":5,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"recovering","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"anomalies":[],"opened_at":"2026-01-05T06:01:08.300000Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"open_echoes":0,"clears_at":null,"reach":2,"likely_cause":"postgres://db/fx.rates"}],"fallen":[],"fallen_count":0,"causes":[{"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"columns":["rate"],"certainty":"likely","evidence":["On postgres://db/fx.rates, check 0 (rate) failed.","postgres://db/fx.rates has no known inputs."]}],"failures":[],"held":{"total":1,"is_complete":true,"by_domain":{"aml":1},"datasets":["aml.screening"]},"next_steps":[{"when":"What to rebuild, in order:","command":"qss recovery 5"}]}',0,0,'2026-01-05 06:01:09.300000','2026-01-05 06:01:09.300000',0,NULL);
INSERT INTO "outbox" VALUES(17,'(defaults)/webhook','hold.released','risk','{"id":"0e426b11-9280-460a-8b09-4c75a72dfd67","event":"hold.released","time":"2026-01-05T06:01:09.300000Z","domain":"risk","datasets":["postgres://db/risk.exposure"],"holds":[{"id":3,"consumer":"risk","datasets":["postgres://db/risk.exposure"],"question":{"inputs_of":"postgres://db/risk.exposure"},"reasons":[{"code":"blocked","message":"postgres://db/fx.rates is blocked: gating check check 0 (rate) failed on it. Owner: the fx domain.","dataset":"postgres://db/fx.rates","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":["postgres://db/fx.rates"],"column_path":["rate"],"incident":5,"release":"qss override postgres://db/fx.rates ''--check=check 0 (rate)'' --reason=WHY"}],"enforced":true,"placed_at":"2026-01-05T06:01:08.300000Z","released_at":"2026-01-05T06:01:09.300000Z"}]}',0,0,'2026-01-05 06:01:09.300000','2026-01-05 06:01:09.300000',0,NULL);
INSERT INTO "outbox" VALUES(18,'(defaults)/webhook','hold.released','aml','{"id":"f8bd1ddb-d88d-4a78-9e20-e47420da1bf7","event":"hold.released","time":"2026-01-05T06:01:09.300000Z","domain":"aml","datasets":["aml.screening"],"holds":[{"id":1,"consumer":"aml","datasets":["aml.screening"],"question":{"inputs_of":"aml.screening"},"reasons":[{"code":"exposed","message":"postgres://db/risk.exposure was built while gating check check 0 (rate) failed on postgres://db/fx.rates, and is blocked until it is rebuilt in full. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":[],"column_path":[],"incident":5,"release":"qss close --reason=WHY -- postgres://db/fx.rates"}],"enforced":true,"placed_at":"2026-01-05T06:01:08.300000Z","released_at":"2026-01-05T06:01:09.300000Z"}]}',0,0,'2026-01-05 06:01:09.300000','2026-01-05 06:01:09.300000',0,NULL);
INSERT INTO "outbox" VALUES(19,'(defaults)/webhook','hold.placed','risk','{"id":"96baeaab-c841-43d4-a937-5039d9279d47","event":"hold.placed","time":"2026-01-05T08:00:00Z","domain":"risk","datasets":[],"holds":[{"id":4,"consumer":null,"datasets":["postgres://db/risk.exposure"],"question":{"dataset":["postgres://db/risk.exposure"]},"reasons":[{"code":"exposed","message":"postgres://db/risk.exposure was built while gating check check 0 (rate) failed on postgres://db/fx.rates, and is blocked until it is rebuilt in full. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":[],"column_path":[],"incident":5,"release":"qss close --reason=WHY -- postgres://db/fx.rates"}],"enforced":true,"placed_at":"2026-01-05T08:00:00Z","released_at":null}]}',0,0,'2026-01-05 08:00:00.000000','2026-01-05 08:00:00.000000',0,NULL);
CREATE TABLE outlines (
	dataset TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	stored_at DATETIME NOT NULL, 
	outline TEXT NOT NULL, 
	aliases TEXT, 
	PRIMARY KEY (dataset, digest)
);
CREATE TABLE policies (
	version INTEGER NOT NULL, 
	applied_at DATETIME NOT NULL, 
	changes JSON NOT NULL, 
	policy JSON NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "policies" VALUES(1,'2026-01-05 06:00:00.000000','["defaults.clear_after: unset -> 0s","defaults.notify: added"]','{"defaults":{"clear_after":"0s","notify":[{"webhook":"${UNSET}"}]},"domains":{}}');
INSERT INTO "policies" VALUES(2,'2026-01-05 06:00:00.000000','["domains.risk: added","domains.risk.hold_below: unset -> 70.0","domains.risk.owners: added","domains.risk.weights: added"]','{"defaults":{"clear_after":"0s","notify":[{"webhook":"${UNSET}"}]},"domains":{"risk":{"hold_below":70.0,"weights":{"accuracy":2.0},"owners":["risk@example.com"]}}}');
CREATE TABLE profiles (
	dataset TEXT NOT NULL, 
	series TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	is_arrival BOOLEAN NOT NULL, 
	outliers JSON, 
	accepted JSON, 
	numbers JSON NOT NULL, 
	PRIMARY KEY (dataset, series, time)
);
INSERT INTO "profiles" VALUES('postgres://db/risk.exposure','builds','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000',1,NULL,NULL,'[{},{},{"amount":""}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-08 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10132},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-09 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10213},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-10 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10294},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-11 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10375},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-12 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10056},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-13 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10137},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-14 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10218},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-15 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10299},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-16 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10380},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-17 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10061},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-18 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10142},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-19 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10223},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-20 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10304},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-21 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10385},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-22 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10066},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-23 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10147},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-24 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10228},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-25 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10309},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-26 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10390},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-27 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10071},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-28 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10152},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-29 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10233},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-30 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10314},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2025-12-31 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10395},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2026-01-01 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10076},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2026-01-02 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10157},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2026-01-03 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10238},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2026-01-04 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL,NULL,'[{"rows":10319},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('fx.volumes','whole table','2026-01-05 06:00:04.000000','2026-01-05 06:00:04.000000',0,'[["rows",null,300,{"high":[7872,13321],"medium":[6606,15874],"low":[5306,19763]},"other days",null]]',NULL,'[{"rows":300},{"x":{"null_share":0.0},"y":{"null_share":0.0}},{"x":"number","y":"number"}]');
INSERT INTO "profiles" VALUES('db.main.staged','builds','2026-01-05 06:01:06.000000','2026-01-05 06:01:08.300000',1,NULL,NULL,'[{"duration":1.0},{},null]');
INSERT INTO "profiles" VALUES('db.main.totals','builds','2026-01-05 06:01:07.100000','2026-01-05 06:01:08.300000',1,NULL,NULL,'[{},{},null]');
INSERT INTO "profiles" VALUES('db.main.totals','increments','2026-01-05 06:01:07.100000','2026-01-05 06:01:08.300000',0,NULL,NULL,'[{"duration":1.0},{},null]');
CREATE TABLE renames (
	old TEXT NOT NULL, 
	new TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	stem TEXT NOT NULL, 
	PRIMARY KEY (old, new)
);
CREATE TABLE result_names (
	name TEXT NOT NULL, 
	revision BIGINT NOT NULL, domain TEXT, dataset TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "result_names" VALUES('db.main.orders',5,NULL,NULL);
INSERT INTO "result_names" VALUES('fx.rates',26,NULL,NULL);
INSERT INTO "result_names" VALUES('risk.exposure',11,NULL,NULL);
INSERT INTO "result_names" VALUES('crm.customers',12,NULL,NULL);
INSERT INTO "result_names" VALUES('fx.volumes',14,NULL,NULL);
INSERT INTO "result_names" VALUES('risk.limits',16,NULL,NULL);
INSERT INTO "result_names" VALUES('db.main.staged',18,NULL,NULL);
CREATE TABLE results (
	serial INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	suite TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	partition TEXT, 
	run TEXT, 
	batch TEXT, 
	stage TEXT, 
	run_by TEXT, 
	partial BOOLEAN NOT NULL, 
	empty_batch BOOLEAN NOT NULL, 
	needed BOOLEAN NOT NULL, 
	checks JSON NOT NULL, for_atlas BOOLEAN DEFAULT 1 NOT NULL, spotless BOOLEAN DEFAULT 0 NOT NULL, reconciles BOOLEAN DEFAULT 0 NOT NULL, unsettled BOOLEAN DEFAULT 0 NOT NULL, data_source TEXT, sampled BOOLEAN DEFAULT 0 NOT NULL, shadow TEXT, 
	PRIMARY KEY (serial)
);
INSERT INTO "results" VALUES(1,'e1478f1ee506734ca2819b2d2367a43c','db.main.orders','dbt:shop','2026-01-04 20:00:00.000000','2026-01-05 06:00:00.000000',NULL,'at -10',NULL,NULL,NULL,1,0,1,'[["filled",[],"failed",null,"validity","critical",1.0,false,null,null,null,null,null,null,"always","values",[],1767556800.0,[null,null,null,null,["orders"],null]]]',1,0,0,1,NULL,0,NULL);
INSERT INTO "results" VALUES(2,'a67a5efee51f75cae9a091b17d96249b','fx.rates','default','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000',NULL,NULL,NULL,NULL,NULL,0,0,0,'[["check 0",["rate"],"failed",null,"validity","critical",1.0,true,null,null,null,null,null,null,null,"values",[],null]]',1,0,0,1,NULL,0,NULL);
INSERT INTO "results" VALUES(3,'665327149f0b50cdebeceed7c457a54c','risk.exposure','default','2026-01-05 06:00:02.000000','2026-01-05 06:00:02.000000','monday',NULL,NULL,'post_stage',NULL,0,0,1,'[["reconciles",[],"passed",null,"validity","critical",1.0,false,9,0,null,null,2,null,null,"values",[],null]]',1,1,1,0,NULL,0,NULL);
INSERT INTO "results" VALUES(4,'e5fe8639fc5363b9125e47d78bc9e23e','crm.customers','old','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',NULL,NULL,NULL,NULL,NULL,0,0,1,'[["c0",[],"passed",null,"validity","critical",1.0,false,null,null,null,null,null,null,null,"values",[],null],["c1",[],"failed",null,"validity","critical",1.0,false,null,null,null,null,null,null,null,"values",[],null]]',1,0,0,1,NULL,0,NULL);
INSERT INTO "results" VALUES(5,'a9e75237fcfed6e9ebe0b48a07b1b03e','risk.limits','default','2026-01-05 06:00:05.000000','2026-01-05 06:00:05.000000',NULL,NULL,NULL,NULL,NULL,0,0,1,'[["c0",[],"failed",null,"validity","critical",1.0,true,null,null,null,null,null,null,null,"values",[],null]]',1,0,0,1,NULL,0,NULL);
INSERT INTO "results" VALUES(6,'245a411b931b98f972dbf58686aa02c4','db.main.staged','dbt:p','2026-01-05 06:01:08.300000','2026-01-05 06:01:08.300000',NULL,'2026-01-05 06:01:05+00:00',NULL,NULL,NULL,1,0,1,'[["unique",["id"],"failed","not_null","completeness","critical",1.0,false,null,null,null,null,null,null,"always","values",[],1767592867.2,[null,null,null,null,["staged"],null]]]',1,0,0,1,'the default target',0,NULL);
INSERT INTO "results" VALUES(7,'2d15b3b2656d367b6321f518f7883669','fx.rates','default','2026-01-05 06:01:09.300000','2026-01-05 06:01:09.300000',NULL,NULL,NULL,NULL,NULL,0,0,1,'[["check 0",["rate"],"passed",null,"validity","critical",1.0,true,null,null,null,null,null,null,null,"values",[],null]]',1,1,0,0,NULL,0,NULL);
CREATE TABLE retirements (
	serial INTEGER NOT NULL, 
	dataset TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	suite TEXT, 
	partition TEXT, 
	PRIMARY KEY (serial)
);
INSERT INTO "retirements" VALUES(1,'crm.customers@prod','2026-01-05 06:01:08.300000','old',NULL);
INSERT INTO "retirements" VALUES(2,'crm.customers','2026-01-05 06:01:08.300000','old',NULL);
CREATE TABLE runs (
	job TEXT NOT NULL, 
	id TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	run JSON NOT NULL, 
	PRIMARY KEY (job, id)
);
INSERT INTO "runs" VALUES('etl/risk.exposure','run at -10','2026-01-05 06:00:01.000000','{"job":"etl/risk.exposure","id":"run at -10","time":"2026-01-05T06:00:01Z","started_at":"2026-01-05T06:00:01Z","completed_at":"2026-01-05T06:00:01Z","transitions":[["2026-01-05T06:00:01Z","completed"]],"inputs":["postgres://db/fx.rates"],"outputs":["postgres://db/risk.exposure"],"columns":[["postgres://db/fx.rates","rate","postgres://db/risk.exposure","amount"]],"covered":["postgres://db/risk.exposure"],"schemas":[["postgres://db/risk.exposure","2026-01-05T06:00:01Z",[["amount",""]]]],"domains":["*"]}');
CREATE TABLE saved_mesh (
	revision BIGINT NOT NULL, 
	part INTEGER NOT NULL, 
	format TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (revision, part)
);
CREATE TABLE score_history (
	serial INTEGER NOT NULL, 
	dataset TEXT NOT NULL, 
	domain TEXT NOT NULL, 
	cqs FLOAT, 
	upstream_score FLOAT, 
	trust_score FLOAT, 
	status TEXT NOT NULL, 
	stale BOOLEAN NOT NULL, 
	changed_at DATETIME NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "score_history" VALUES(1,'aml.screening','aml',NULL,36.0,36.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(2,'crm.customers@prod','crm',50.0,NULL,50.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(3,'db.main.orders','db',0.0,NULL,0.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(4,'db.main.raw','db',NULL,NULL,NULL,'unverified',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(5,'db.main.staged','db',0.0,NULL,0.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(6,'db.main.totals','db',NULL,20.0,20.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(7,'fx.volumes','fx',NULL,NULL,NULL,'degraded',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(8,'postgres://db/fx.rates','fx',0.0,NULL,0.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(9,'postgres://db/risk.exposure','risk',100.0,20.0,20.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(10,'risk.limits','risk',0.0,NULL,0.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(11,'db.main.orders','db',0.0,NULL,100.0,'healthy',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(12,'crm.customers@prod','crm',50.0,NULL,100.0,'healthy',0,'2026-01-05 06:01:08.300000');
INSERT INTO "score_history" VALUES(13,'aml.screening','aml',NULL,100.0,100.0,'critical',0,'2026-01-05 06:01:09.300000');
INSERT INTO "score_history" VALUES(14,'crm.customers@prod','crm',NULL,NULL,NULL,'unverified',0,'2026-01-05 06:01:09.300000');
INSERT INTO "score_history" VALUES(15,'postgres://db/fx.rates','fx',100.0,NULL,100.0,'healthy',0,'2026-01-05 06:01:09.300000');
INSERT INTO "score_history" VALUES(16,'postgres://db/risk.exposure','risk',100.0,100.0,100.0,'critical',0,'2026-01-05 06:01:09.300000');
CREATE TABLE scores (
	dataset TEXT NOT NULL, 
	domain TEXT NOT NULL, 
	cqs FLOAT, 
	upstream_score FLOAT, 
	trust_score FLOAT, 
	status TEXT NOT NULL, 
	stale BOOLEAN NOT NULL, 
	changed_at DATETIME NOT NULL, 
	PRIMARY KEY (dataset)
);
INSERT INTO "scores" VALUES('aml.screening','aml',NULL,100.0,100.0,'critical',0,'2026-01-05 06:01:09.300000');
INSERT INTO "scores" VALUES('crm.customers@prod','crm',NULL,NULL,NULL,'unverified',0,'2026-01-05 06:01:09.300000');
INSERT INTO "scores" VALUES('db.main.orders','db',0.0,NULL,100.0,'healthy',0,'2026-01-05 06:01:08.300000');
INSERT INTO "scores" VALUES('db.main.raw','db',NULL,NULL,NULL,'unverified',0,'2026-01-05 06:01:08.300000');
INSERT INTO "scores" VALUES('db.main.staged','db',0.0,NULL,0.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "scores" VALUES('db.main.totals','db',NULL,20.0,20.0,'critical',0,'2026-01-05 06:01:08.300000');
INSERT INTO "scores" VALUES('fx.volumes','fx',NULL,NULL,NULL,'degraded',0,'2026-01-05 06:01:08.300000');
INSERT INTO "scores" VALUES('postgres://db/fx.rates','fx',100.0,NULL,100.0,'healthy',0,'2026-01-05 06:01:09.300000');
INSERT INTO "scores" VALUES('postgres://db/risk.exposure','risk',100.0,100.0,100.0,'critical',0,'2026-01-05 06:01:09.300000');
INSERT INTO "scores" VALUES('risk.limits','risk',0.0,NULL,0.0,'critical',0,'2026-01-05 06:01:08.300000');
CREATE TABLE scoring (
	id INTEGER NOT NULL, 
	holder TEXT, 
	leased_until DATETIME, 
	finished_at DATETIME, 
	quiet_until DATETIME, 
	pruned_at DATETIME, 
	seconds FLOAT, 
	statuses JSON, 
	writes_seen BIGINT, removals BIGINT DEFAULT '0' NOT NULL, thinned_at DATETIME, pruned_before DATETIME, thinned_before DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "scoring" VALUES(1,NULL,'2026-01-05 08:00:30.000000','2026-01-05 08:00:00.000000','2026-01-05 10:01:08.300000',NULL,6.95614500000374391674e-03,'{"critical":5,"degraded":1,"unverified":2,"healthy":2}',47,0,'2026-01-05 06:01:08.300000',NULL,NULL);
CREATE TABLE scoring_jobs (
	id TEXT NOT NULL, 
	pull BOOLEAN NOT NULL, 
	requested_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	report JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE sightings (
	name TEXT NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "sightings" VALUES('postgres://db/fx.rates','{"columns":[0,["rate","unread","x","y","z"]]}');
INSERT INTO "sightings" VALUES('postgres://db/risk.exposure','{"columns":[0,["amount"]],"written":[1767592801.0,[]]}');
CREATE TABLE state (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	structure_revision BIGINT NOT NULL, structure_key TEXT DEFAULT '' NOT NULL, writes BIGINT DEFAULT '0' NOT NULL, auto_block BOOLEAN DEFAULT 0 NOT NULL, thins BOOLEAN DEFAULT 0 NOT NULL, server_url TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "state" VALUES(1,27,27,'6e0d946d843c94f38db56985bc1654ba',51,1,1,NULL);
CREATE TABLE suspicions (
	dataset TEXT NOT NULL, 
	reasons JSON, 
	revision BIGINT NOT NULL, 
	PRIMARY KEY (dataset)
);
CREATE TABLE thinned_results (
	id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	received_at DATETIME NOT NULL, 
	PRIMARY KEY (id, dataset)
)
 WITHOUT ROWID

;
CREATE TABLE tokens (
	hash TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	domains JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	revoked_at DATETIME, 
	PRIMARY KEY (hash)
);
INSERT INTO "tokens" VALUES('8eeecd057112181891ed87bb438fd3805e57119d3c45fd1f450b1bbaed4c2b3e','gone','steward','["risk"]','2026-01-05 06:01:09.300000','2026-01-05 06:01:09.300000');
INSERT INTO "tokens" VALUES('f243d0ecf364d1ea8bcd9c3bedadf396f8d83b004cc001be799c7bd24951d653','of this sample store alone','admin','[]','2026-01-05 08:00:00.000000',NULL);
CREATE TABLE unread_messages (
	place TEXT NOT NULL, 
	dataset TEXT, 
	time DATETIME NOT NULL, 
	problem TEXT NOT NULL, 
	PRIMARY KEY (place)
);
CREATE TABLE untraced_anomalies (
	serial INTEGER NOT NULL, 
	dataset TEXT NOT NULL, 
	series TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	outlier JSON NOT NULL, 
	passed_at DATETIME NOT NULL, 
	failed_at DATETIME NOT NULL, 
	last_at DATETIME NOT NULL, 
	mended_at DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	PRIMARY KEY (serial)
);
CREATE TABLE validations (
	id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	requested_at DATETIME NOT NULL, 
	deadline DATETIME, 
	outcome JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE weekly_reports (
	id INTEGER NOT NULL, 
	domain TEXT NOT NULL, 
	day TEXT NOT NULL, 
	due_at DATETIME NOT NULL, 
	covered_until DATETIME, 
	claimed_until DATETIME, 
	PRIMARY KEY (id)
);
CREATE UNIQUE INDEX results_by_id ON results (id, dataset);
CREATE INDEX result_names_by_revision ON result_names (revision);
CREATE INDEX retirements_by_dataset ON retirements (dataset);
CREATE INDEX score_history_by_dataset ON score_history (dataset, changed_at);
CREATE INDEX holds_by_key ON holds ("key", released_at);
CREATE INDEX results_for_atlas ON results (for_atlas);
CREATE INDEX atlas_entities_by_name ON atlas_entities (name);
CREATE INDEX outbox_in_order ON outbox (destination, dead, id);
CREATE INDEX outbox_by_key ON outbox (destination, "key", id);
CREATE INDEX incidents_by_root ON incidents (echo_of);
CREATE INDEX incident_events_by_incident ON incident_events (incident);
CREATE INDEX decisions_by_kind ON decisions (kind, expires_at);
CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE INDEX datasets_by_revision ON datasets (revision);
CREATE INDEX datasets_by_drop ON datasets (dropped_at);
CREATE INDEX datasets_by_replacement ON datasets (replaced_at);
CREATE INDEX runs_by_time ON runs (job, time);
CREATE INDEX incidents_open ON incidents (cleared_at, dataset);
CREATE INDEX scoring_jobs_open ON scoring_jobs (finished_at);
CREATE VIEW atlas_quality AS
        SELECT dataset, domain, cqs, trust_score, status, changed_at AS time FROM score_history
        WHERE dataset IN (SELECT dataset FROM scores);
CREATE INDEX validations_waiting ON validations (deadline);
CREATE INDEX results_unsettled ON results (unsettled, dataset);
CREATE INDEX builds_by_revision ON builds (revision);
CREATE INDEX former_feeds_by_time ON former_feeds (until);
CREATE INDEX builds_by_kind ON builds (kind, dataset);
CREATE INDEX builds_by_time ON builds (dataset, finished_at);
CREATE INDEX renames_by_stem ON renames (stem);
CREATE INDEX former_feeds_by_output ON former_feeds (downstream);
CREATE INDEX holds_by_write ON holds (last_write);
CREATE INDEX holds_by_release ON holds (released_at);
CREATE INDEX jobs_by_output_name ON jobs_by_output (output);
CREATE INDEX results_needed ON results (dataset, needed, shadow, time);
CREATE INDEX results_by_run ON results (dataset, run, needed) WHERE run IS NOT NULL;
CREATE INDEX results_shadowed ON results (dataset, partition) WHERE shadow IS NOT NULL;
CREATE INDEX profiles_with_outliers ON profiles (dataset) WHERE outliers IS NOT NULL;
CREATE INDEX monitors_by_revision ON monitors (revision);
CREATE INDEX monitors_by_anomaly ON monitors (anomalous_from, dataset);
CREATE INDEX ended_anomalies_by_dataset ON ended_anomalies (dataset);
CREATE INDEX suspicions_by_revision ON suspicions (revision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',19);
COMMIT;
