-- Set if a mentor wrote the notice: those of her classes that it is for, as they were when she sent it.
ALTER TABLE notices ADD mentor_course_ids text[];
CREATE INDEX notices_by_mentor ON notices (sent_by, sent_at) WHERE mentor_course_ids IS NOT NULL;

-- The office's home page and a mentor's daily limit read what mentors have cancelled or moved.
CREATE INDEX audit_of_mentors ON audit_log (at)
    WHERE action IN ('course_session.cancelled_by_mentor', 'course_session.moved_by_mentor');
