-- A review store of format 2, for the first 20 demo reviews. Never rebuild it: it stands for the files that users have.
BEGIN TRANSACTION;
CREATE TABLE data_sets (id INTEGER PRIMARY KEY, label_columns TEXT NOT NULL, sample TEXT NOT NULL, classes TEXT NOT NULL DEFAULT '[]');
INSERT INTO "data_sets" (id, label_columns, sample) VALUES(1,'["stance"]','{"0d8ffaa147377d1f": ["positive"], "0e618152b34e5b42": ["positive"], "1cc032faf6f2b56d": ["negative"], "1f7974f7228d7c3c": ["positive"], "2aee6b4f4e2ed7e7": ["mixed"], "3923fdaf3f9b7a43": ["mixed"], "514036a02f4b69cf": ["positive"], "6b58088521ed4d44": ["positive"], "7c8b737bfe0fe222": ["negative"], "7de079ede0ffe10d": ["mixed"], "8408ad3e1efcabaf": ["positive"], "8ba9b688e9d95768": ["negative"], "9c73247f95d26124": ["mixed"], "9d14f14b33486e13": ["negative"], "ae8cae1d50aef66f": ["negative"], "b5d044377060ed4f": ["positive"], "b5df97591416c553": ["positive"], "c392b713cb76191c": ["positive"], "d0d98ecb718f4bda": ["positive"], "dfad3c0ba5a15765": ["mixed"]}');
CREATE TABLE decisions (
            id INTEGER PRIMARY KEY AUTOINCREMENT, data_set INTEGER NOT NULL REFERENCES data_sets, text TEXT NOT NULL,
            action TEXT NOT NULL, given TEXT NOT NULL, labels TEXT NOT NULL, note TEXT NOT NULL, name TEXT NOT NULL,
            is_host INTEGER NOT NULL, decided_at TEXT NOT NULL, stored_row INTEGER REFERENCES stored_rows, undone INTEGER NOT NULL DEFAULT 0);
INSERT INTO "decisions" VALUES(1,1,'"Funny, kind and never preachy, which is all a parent can ask."','relabel','["positive"]','["mixed"]','','Host',1,'2026-12-30T00:36:34+00:00',1,0);
INSERT INTO "decisions" VALUES(2,1,'"Funny, kind and never preachy, which is all a parent can ask."','leave out','["positive"]','[]','','Host',1,'2026-12-30T00:36:34+00:00',1,1);
INSERT INTO "decisions" VALUES(3,1,'"Funny, kind and never preachy, which is all a parent can ask."','note','["positive"]','[]','Sarcasm?','first',0,'2026-12-30T00:36:34+00:00',1,0);
CREATE TABLE guest_rights (model_version TEXT PRIMARY KEY, may_review INTEGER NOT NULL, see_columns INTEGER NOT NULL);
CREATE TABLE rewordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, model_version TEXT NOT NULL, label TEXT NOT NULL, definitions TEXT NOT NULL);
CREATE TABLE stored_rows (
    number INTEGER PRIMARY KEY, data_set INTEGER NOT NULL REFERENCES data_sets, id TEXT NOT NULL, text TEXT NOT NULL,
    labels TEXT NOT NULL, cells TEXT NOT NULL);
INSERT INTO "stored_rows" VALUES(1,1,'r93b05fc10a19','"Funny, kind and never preachy, which is all a parent can ask."','["positive"]','["96cace6b31f0fb57"]');
CREATE TABLE unlabelled (
            data_set INTEGER NOT NULL REFERENCES data_sets, text TEXT NOT NULL, cells TEXT NOT NULL,
            UNIQUE (data_set, text));
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('decisions',3);
COMMIT;
PRAGMA user_version = 2;
