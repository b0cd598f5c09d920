-- Set if a mentor wrote the notice: those of her classes that it is for, as they were when she sent it.
ALTER TABLE notices ADD mentor_course_ids text[];
CREATE INDEX notices_by_mentor ON notices (sent_by, sent_at) WHERE mentor_course_ids IS NOT NULL;
