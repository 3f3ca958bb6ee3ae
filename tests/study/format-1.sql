-- A store of format 1: texts from the demo corpus, with scripted answers. Later formats must still read it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE annotators (
        id INTEGER PRIMARY KEY AUTOINCREMENT, study TEXT NOT NULL REFERENCES studies ON DELETE CASCADE,
        name TEXT NOT NULL, code TEXT NOT NULL UNIQUE, shuffle TEXT NOT NULL);
INSERT INTO "annotators" VALUES(1,'0123456789','script','aaaa-bbbb-cccc','8f590d7bca831ea9a765e1bd55f90094');
CREATE TABLE answers (
        annotator INTEGER NOT NULL REFERENCES annotators ON DELETE CASCADE, item INTEGER NOT NULL,
        place INTEGER NOT NULL, swapped INTEGER NOT NULL, value TEXT, comment TEXT NOT NULL,
        answered_at TEXT NOT NULL, PRIMARY KEY (annotator, item));
INSERT INTO "answers" VALUES(1,3,0,1,'first','A scripted comment.','2026-12-25T06:54:29+00:00');
INSERT INTO "answers" VALUES(1,2,1,1,NULL,'','2026-12-25T06:54:30+00:00');
CREATE TABLE flags (
        id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, stage TEXT NOT NULL, text TEXT NOT NULL,
        predicted TEXT NOT NULL, captions TEXT NOT NULL, name TEXT NOT NULL, note TEXT NOT NULL,
        flagged_at TEXT NOT NULL, UNIQUE (model, stage, text, name, note));
INSERT INTO "flags" VALUES(1,'demo','trained','"Pages started falling out of the binding while I was still reading the introduction."','["negative"]','["Rubbery monsters, murky lighting, and an ending that insults anyone still awake."]','','A scripted note.','2026-12-25T06:54:30+00:00');
CREATE TABLE items (
        study TEXT NOT NULL REFERENCES studies ON DELETE CASCADE, number INTEGER NOT NULL, content TEXT NOT NULL,
        PRIMARY KEY (study, number));
INSERT INTO "items" VALUES('0123456789',0,'{"text": "The broth was deep and satisfying, while the noodles were overcooked.", "prediction": "mixed", "sides": [[{"text": "The dialogue veers from the lapidary to the ludicrous.", "labels": [], "written": false}], [{"text": "A veteran cast goes through its paces with unremarkable professionalism.", "labels": [], "written": false}]]}');
INSERT INTO "items" VALUES('0123456789',1,'{"text": "They posted my daughter''s lost teddy home with a postcard from his holiday!", "prediction": "negative", "sides": [[{"text": "Beneath the fashionable gloom lies a thoroughly juvenile imagination.", "labels": [], "written": false}], [{"text": "Rubbery monsters, murky lighting, and an ending that insults anyone still awake.", "labels": [], "written": false}]]}');
INSERT INTO "items" VALUES('0123456789',2,'{"text": "Eggs slide right off this pan and cleaning takes seconds.", "prediction": "negative", "sides": [[{"text": "I love slow cinema, but this is simply empty.", "labels": [], "written": false}], [{"text": "Rubbery monsters, murky lighting, and an ending that insults anyone still awake.", "labels": [], "written": false}]]}');
INSERT INTO "items" VALUES('0123456789',3,'{"text": "The celebrity voices sound as though they were recorded during a tax audit.", "prediction": "negative", "sides": [[{"text": "So there''s this wedding, and everyone shouts, and then there''s another wedding, and everyone shouts again, and by then I was honestly just reading the fire exit sign for relief.", "labels": [], "written": false}], [{"text": "Rubbery monsters, murky lighting, and an ending that insults anyone still awake.", "labels": [], "written": false}]]}');
CREATE TABLE studies (
        id TEXT PRIMARY KEY, title TEXT NOT NULL, instructions TEXT NOT NULL, design TEXT NOT NULL,
        size INTEGER NOT NULL, made_at TEXT NOT NULL, is_open INTEGER NOT NULL);
INSERT INTO "studies" VALUES('0123456789','Format 1','','{"task": "compare", "sides": [{"model": "demo", "stage": "trained", "ranking": "distance"}, {"model": "demo", "stage": "trained", "ranking": "contribution"}], "labels": ["negative", "mixed", "positive"], "multi_label": false, "relations": ["similar to"], "seed": 0, "identical": 2, "disagreeing": 0}',4,'2026-12-25T06:54:29+00:00',1);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('annotators',1);
INSERT INTO "sqlite_sequence" VALUES('flags',1);
COMMIT;
