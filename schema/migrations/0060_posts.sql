-- A post is a notice that waits for the evening's roundup.
ALTER TABLE notices
    ADD COLUMN is_post boolean NOT NULL DEFAULT false,
    ADD COLUMN revision integer NOT NULL DEFAULT 1,
    ADD COLUMN withdrawn_at timestamptz,
    ADD CONSTRAINT a_post_is_not_urgent CHECK (NOT (is_post AND urgent));
CREATE INDEX posts_by_time ON notices (sent_at) WHERE is_post;

ALTER TABLE outbox
    -- Its letter is put together as it is sent.
    ADD COLUMN is_assembled boolean NOT NULL DEFAULT false,
    -- Names the one putting together that may be claimed. A write that could outdate it clears this.
    ADD COLUMN assembly uuid;
CREATE INDEX outbox_being_assembled ON outbox (id) WHERE assembly IS NOT NULL;

-- The addresses that a post is for, each with the mail that took it.
CREATE TABLE post_readers (
    notice_id bigint NOT NULL REFERENCES notices ON DELETE CASCADE,
    address_id bigint NOT NULL REFERENCES addresses ON DELETE CASCADE,
    outbox_id bigint REFERENCES outbox ON DELETE SET NULL,
    -- The database was restored, and a roundup that it has forgotten may have held the post.
    in_doubt boolean NOT NULL DEFAULT false,
    PRIMARY KEY (address_id, notice_id)
);
CREATE INDEX post_readers_by_post ON post_readers (notice_id);
CREATE INDEX post_readers_by_mail ON post_readers (outbox_id) WHERE outbox_id IS NOT NULL;

-- Addresses that get each post as it is written.
CREATE TABLE posts_at_once (
    address_id bigint PRIMARY KEY REFERENCES addresses ON DELETE CASCADE,
    at timestamptz NOT NULL
);

-- A class's post or notice has shown it, so its bare address does not open it.
ALTER TABLE pictures ADD COLUMN for_class boolean NOT NULL DEFAULT false;
