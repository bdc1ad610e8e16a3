SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA memvec;
CREATE TABLE memvec.audit (
    id bigint NOT NULL,
    org text NOT NULL,
    actor text,
    action text NOT NULL,
    at bigint NOT NULL,
    memory_id text,
    partition_id bigint,
    origin_id bigint
);
ALTER TABLE ONLY memvec.audit ALTER COLUMN actor SET STATISTICS 0;
CREATE TABLE memvec.bookmarks (
    owner text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    value text NOT NULL
);
ALTER TABLE ONLY memvec.bookmarks REPLICA IDENTITY FULL;
CREATE TABLE memvec.changes (
    partition_id bigint NOT NULL,
    counter bigint NOT NULL,
    version_id bigint NOT NULL
);
CREATE TABLE memvec.chunks (
    id bigint NOT NULL,
    version_id bigint NOT NULL,
    start integer NOT NULL,
    stop integer NOT NULL,
    digest bytea NOT NULL,
    terms bytea NOT NULL,
    vector bytea NOT NULL,
    shared_id bigint
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY memvec.chunks ALTER COLUMN digest SET STATISTICS 0;
ALTER TABLE ONLY memvec.chunks ALTER COLUMN terms SET STATISTICS 0;
ALTER TABLE ONLY memvec.chunks ALTER COLUMN vector SET STATISTICS 0;
CREATE TABLE memvec.compatible (
    first_id text NOT NULL,
    second_id text NOT NULL
);
CREATE TABLE memvec.contents (
    id bigint NOT NULL,
    details bytea NOT NULL,
    text bytea NOT NULL
);
ALTER TABLE ONLY memvec.contents ALTER COLUMN details SET STATISTICS 0;
ALTER TABLE ONLY memvec.contents ALTER COLUMN text SET STATISTICS 0;
COMMENT ON COLUMN memvec.contents.id IS 'the version''s id';
CREATE TABLE memvec.derivations (
    memory_id text NOT NULL,
    source_id text NOT NULL
);
CREATE TABLE memvec.grants (
    reader_key text NOT NULL,
    partition_id bigint NOT NULL
);
CREATE SEQUENCE memvec.ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE memvec.mentions (
    version_id bigint NOT NULL,
    outgoing boolean NOT NULL,
    hint bigint NOT NULL
);
CREATE TABLE memvec.migrations (
    number integer NOT NULL,
    name text NOT NULL
);
CREATE TABLE memvec.partitions (
    id bigint NOT NULL,
    digest text NOT NULL,
    org text NOT NULL,
    audience text NOT NULL,
    counter bigint NOT NULL,
    generation bigint NOT NULL,
    ttl bigint,
    used_at bigint,
    expires_at bigint DEFAULT '4611686018427387904'::bigint NOT NULL,
    project text DEFAULT ''::text NOT NULL
);
ALTER TABLE ONLY memvec.partitions ALTER COLUMN audience SET STATISTICS 0;
CREATE TABLE memvec.settings (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE memvec.tokens (
    id text NOT NULL,
    digest text NOT NULL,
    org text NOT NULL,
    "user" text NOT NULL,
    teams text NOT NULL,
    admin boolean NOT NULL,
    access text NOT NULL,
    label text,
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    read_teams text DEFAULT '[]'::text NOT NULL
);
ALTER TABLE ONLY memvec.tokens ALTER COLUMN "user" SET STATISTICS 0;
ALTER TABLE ONLY memvec.tokens ALTER COLUMN label SET STATISTICS 0;
CREATE TABLE memvec.versions (
    id bigint NOT NULL,
    memory_id text NOT NULL,
    partition_id bigint NOT NULL,
    origin_id bigint NOT NULL,
    entered bigint NOT NULL,
    scope text NOT NULL,
    readers text,
    author text,
    writer text,
    at bigint NOT NULL,
    until bigint NOT NULL,
    expires_at bigint NOT NULL,
    recorded_at bigint NOT NULL,
    withdrawn boolean NOT NULL,
    marker text,
    kind text,
    layer text,
    "position" bigint,
    text_hint bigint,
    key_hint bigint,
    source_hint bigint,
    thread_hint bigint,
    begun boolean DEFAULT false NOT NULL,
    ended boolean DEFAULT false NOT NULL,
    replaced_by text,
    planned_at bigint,
    pinned boolean DEFAULT false NOT NULL
);
ALTER TABLE ONLY memvec.versions ALTER COLUMN readers SET STATISTICS 0;
ALTER TABLE ONLY memvec.versions ALTER COLUMN author SET STATISTICS 0;
ALTER TABLE ONLY memvec.versions ALTER COLUMN writer SET STATISTICS 0;
INSERT INTO memvec.audit VALUES (4, 'acme', 'ayse', 'remember', 1798718400000000, '1e6f8d68ea66a313b14a', 2, 2);
INSERT INTO memvec.audit VALUES (7, 'acme', 'ayse', 'replace', 1798718400000000, '1e6f8d68ea66a313b14a', 2, 2);
INSERT INTO memvec.audit VALUES (10, 'acme', 'ayse', 'replace', 1798718400000000, '1e6f8d68ea66a313b14a', 2, 2);
INSERT INTO memvec.audit VALUES (14, 'acme', 'ayse', 'remember', 1798718400000000, 'f8fdb2f94e7e7a37c888', 12, 12);
INSERT INTO memvec.audit VALUES (18, 'acme', 'ayse', 'remember', 1798718400000000, 'ddc5e729f4977f2ddfb5', 16, 16);
INSERT INTO memvec.audit VALUES (22, 'acme', 'ayse', 'remember', 1798632000000000, 'd3663097c82c0d1ce556', 20, 20);
INSERT INTO memvec.audit VALUES (25, 'acme', 'ayse', 'update', 1798632000000000, 'd3663097c82c0d1ce556', 20, 20);
INSERT INTO memvec.audit VALUES (27, 'acme', 'ayse', 'withdraw', 1798718400000000, 'd3663097c82c0d1ce556', 20, 20);
INSERT INTO memvec.audit VALUES (30, 'acme', 'ayse', 'remember', 1798718400000000, 'daa220ec2ae9b7fdb252', 20, 20);
INSERT INTO memvec.audit VALUES (33, 'acme', 'ayse', 'remember', 1798718400000000, '3b4076c6c99beffa7ee6', 20, 20);
INSERT INTO memvec.audit VALUES (36, 'acme', 'ayse', 'remember', 1798718400000000, '0684d7664cbd31ffc11b', 20, 20);
INSERT INTO memvec.audit VALUES (38, 'acme', 'ayse', 'supersede', 1798718400000000, 'daa220ec2ae9b7fdb252', 20, 20);
INSERT INTO memvec.audit VALUES (39, 'acme', 'ayse', 'keep_both', 1798718400000000, '3b4076c6c99beffa7ee6', 20, 20);
INSERT INTO memvec.audit VALUES (40, 'acme', 'ayse', 'keep_both', 1798718400000000, '0684d7664cbd31ffc11b', 20, 20);
INSERT INTO memvec.audit VALUES (44, 'acme', 'berk', 'remember', 1798718400000000, 'afed17b6a0c09c220271', 42, 42);
INSERT INTO memvec.audit VALUES (49, 'acme', 'ayse', 'remember', 1798718400000000, 'd00db18260673a689d3f', 47, 47);
INSERT INTO memvec.audit VALUES (50, 'acme', 'ayse', 'supersede', 1798718400000000, 'afed17b6a0c09c220271', 42, 42);
INSERT INTO memvec.audit VALUES (58, 'acme', 'ayse', 'remember', 1798718400000000, '18dc35372f76daf9ac1b', 54, 54);
INSERT INTO memvec.audit VALUES (59, 'acme', 'ayse', 'remember', 1798718400000000, '0a6dd4f8e6c26590a197', 54, 54);
INSERT INTO memvec.audit VALUES (60, 'acme', 'ayse', 'remember', 1798718400000000, '51871af17af009953f5f', 54, 54);
INSERT INTO memvec.audit VALUES (63, 'acme', 'ayse', 'remember', 1798718400000000, '9c3b1a96615b71f4b913', 54, 54);
INSERT INTO memvec.audit VALUES (66, 'acme', 'ayse', 'remember', 1798718400000000, '7c9b3cdbec237fd80c90', 54, 54);
INSERT INTO memvec.audit VALUES (69, 'acme', 'ayse', 'update', 1798718400000000, '7c9b3cdbec237fd80c90', 54, 54);
INSERT INTO memvec.audit VALUES (72, 'acme', 'ayse', 'remember', 1798718400000000, '52bf5d895b1e4101c9b3', 54, 54);
INSERT INTO memvec.audit VALUES (75, 'acme', 'ayse', 'update', 1798718400000000, '52bf5d895b1e4101c9b3', 54, 54);
INSERT INTO memvec.audit VALUES (78, 'acme', 'ayse', 'remember', 1798718400000000, '232b0deb90fd342927b2', 54, 54);
INSERT INTO memvec.audit VALUES (81, 'acme', 'ayse', 'remember', 1798718400000000, '43edbeaab7df3b6c185d', 54, 54);
INSERT INTO memvec.audit VALUES (85, 'acme', 'ayse', 'remember', 1798718400000000, '0625cf888c37dc0f84c4', 82, 82);
INSERT INTO memvec.audit VALUES (88, 'acme', 'ayse', 'remember', 1798718400000000, '073f6db9990849f8f53f', 20, 20);
INSERT INTO memvec.audit VALUES (89, 'acme', 'ayse', 'forget', 1798718400000000, '073f6db9990849f8f53f', 20, 20);
INSERT INTO memvec.bookmarks VALUES ('42950f15365fc51e55641c9eaa9ff889f215cc08', 'folder', 'note', '{"digest": "ab"}');
INSERT INTO memvec.changes VALUES (2, 1, 1);
INSERT INTO memvec.changes VALUES (2, 2, 1);
INSERT INTO memvec.changes VALUES (2, 3, 5);
INSERT INTO memvec.changes VALUES (2, 4, 5);
INSERT INTO memvec.changes VALUES (2, 5, 8);
INSERT INTO memvec.changes VALUES (12, 1, 11);
INSERT INTO memvec.changes VALUES (16, 1, 15);
INSERT INTO memvec.changes VALUES (20, 1, 19);
INSERT INTO memvec.changes VALUES (20, 2, 19);
INSERT INTO memvec.changes VALUES (20, 3, 23);
INSERT INTO memvec.changes VALUES (20, 4, 19);
INSERT INTO memvec.changes VALUES (20, 5, 23);
INSERT INTO memvec.changes VALUES (20, 6, 26);
INSERT INTO memvec.changes VALUES (20, 7, 28);
INSERT INTO memvec.changes VALUES (20, 8, 31);
INSERT INTO memvec.changes VALUES (20, 9, 34);
INSERT INTO memvec.changes VALUES (20, 10, 28);
INSERT INTO memvec.changes VALUES (20, 11, 37);
INSERT INTO memvec.changes VALUES (42, 1, 41);
INSERT INTO memvec.changes VALUES (47, 1, 45);
INSERT INTO memvec.changes VALUES (42, 2, 41);
INSERT INTO memvec.changes VALUES (42, 3, 46);
INSERT INTO memvec.changes VALUES (54, 1, 51);
INSERT INTO memvec.changes VALUES (54, 2, 52);
INSERT INTO memvec.changes VALUES (54, 3, 53);
INSERT INTO memvec.changes VALUES (54, 4, 61);
INSERT INTO memvec.changes VALUES (54, 5, 64);
INSERT INTO memvec.changes VALUES (54, 6, 64);
INSERT INTO memvec.changes VALUES (54, 7, 67);
INSERT INTO memvec.changes VALUES (54, 8, 70);
INSERT INTO memvec.changes VALUES (54, 9, 70);
INSERT INTO memvec.changes VALUES (54, 10, 73);
INSERT INTO memvec.changes VALUES (54, 11, 76);
INSERT INTO memvec.changes VALUES (54, 12, 79);
INSERT INTO memvec.changes VALUES (82, 1, 83);
INSERT INTO memvec.changes VALUES (20, 12, 86);
INSERT INTO memvec.changes VALUES (20, 13, 86);
INSERT INTO memvec.chunks VALUES (3, 1, 0, 8, '\xa204195839374b141d156253484c9f72', '\x3842d02aa9cbea0a3842d02aa9cbea0a7ba0292953449a109e1895e27edc6001', '\x4d934fbf169fffbda686b03ec55687be620b7d3db23210be4574763c2321ad3e', NULL);
INSERT INTO memvec.chunks VALUES (6, 5, 0, 8, '\x870536b4b850feb2f04642994257a8c2', '\x3842d02aa9cbea0a3842d02aa9cbea0ace4c901029b0972e9e1895e27edc6001', '\x265641bff1af123e782cd23e919a2dbe6f103bbe91fb19be1811313ec4bbb53e', NULL);
INSERT INTO memvec.chunks VALUES (9, 8, 0, 8, '\xfd40c2f0a87d3312300e2baa5b14c20c', '\x3842d02aa9cbea0a3842d02aa9cbea0a263f2deb12b185149e1895e27edc6001', '\x013c51bf0a0588bd3bc08e3e5213bfbeb07a5cbdb84a343d67b8813ea0b3503e', NULL);
INSERT INTO memvec.chunks VALUES (13, 11, 0, 70, '\x01c94959632cc977589500e897ae76b7', '\x1565385f7f750b51d4c61a1cca3c1025e8040618bfbc3d2564ea61116d3edd29a7b5ab354ea6350863329396b5cae3052de6e74ec422041d6207712187d1720da7cf0f6ba372f25efa13cc5d2b2dcb76273a633cb1dae157d0b3d5427f0b4f59d37c6f2bc5460324db7c86c35abd4d23687c49cb38f88d3f', '\xe3b498be01c7f33d7b6e3dbcabd8c33e7b77083f53960bbf3bf593be12a895be', NULL);
INSERT INTO memvec.chunks VALUES (17, 15, 0, 6, '\x7bc39c17217426189ec533d63ab79e98', '\x34107b8af78d08783a8fe7826a1cf9620f274b0f5b196373e72e7e770901d011', '\x90d42b3f8262853d4c5a3e3e065cffbed3e5f53db94183becd114fbd9dc2d83e', NULL);
INSERT INTO memvec.chunks VALUES (21, 19, 0, 9, '\xd1cd92a725523126ca8131d38067d153', '\xbf0fca7a8274a04b', '\x3d9598bbbd6457bde25c663f82f7d43d8d6b61befe99153e61a7a03e47b6bbbd', NULL);
INSERT INTO memvec.chunks VALUES (24, 23, 0, 9, '\x2b7ba30e526d28ce2b6e1d40ea7d5d6e', '\xb141e1f209d6db546a8cb70f71640f0b', '\x57a86dbe47ecfebef690573d0461e3be9404a8be5844d53ee2ab62be50e3d1be', NULL);
INSERT INTO memvec.chunks VALUES (29, 28, 0, 6, '\xa4636e8a409b058c35328c5197ebebcc', '\x128845344036d15aac78cc478192e632', '\xde53cfbdf2882ebf53f7aebea99a9dbe6a78623e5b586bbc5166033fd8f9ea3c', NULL);
INSERT INTO memvec.chunks VALUES (32, 31, 0, 6, '\x0f4243631cbffb39000ad5310736095b', '\x128845344036d15a8ad1ae1799d3ca7d', '\x53e6e13d6d0701bfe553b3bc7e8e343d2d16d7be9fb4b4bed8dc273f25e39dbc', NULL);
INSERT INTO memvec.chunks VALUES (35, 34, 0, 6, '\xa99a1bb168e7f4406318ae8f27c97b17', '\x128845344036d15a783a4a3f0f6e9239', '\xc1248f3eaf9413bfb71708bf44ebe53d2031b3bee74d08bdfc70a13e1eae883e', NULL);
INSERT INTO memvec.chunks VALUES (43, 41, 0, 7, '\xe41b62e91ae692d0ae84545625c322fd', '\xa07e3951e5faf65b393f648000cc6d6f', '\x8be18a3ec130dbbe48a40fbe64f468be96470b3fe671c73ea20dca3e5bbe853e', NULL);
INSERT INTO memvec.chunks VALUES (48, 45, 0, 7, '\x2d63352b1af9ed1f94e695681ba6b79e', '\xa07e3951e5faf65b34590934039d1a14', '\x42e9373e665b14bf95c729be8864c0beb2d52b3f0459bd3d66151bbd050654bd', NULL);
INSERT INTO memvec.chunks VALUES (55, 51, 0, 9, '\x2aa57027c63b8f6c24e7199c3380876e', '\x9957082ee9c4f14c11f8fb90fc78a77c', '\x822fecbd24110c3e05b412be6a5d0e3ffe56033f9dfaf73e0152b3bef566083e', NULL);
INSERT INTO memvec.chunks VALUES (56, 52, 0, 3, '\x30730cafb2c6284f2a0d35534bf45bd0', '\x9957082ee9c4f14cc5cc94e55eb00236', '\x024f303ebd131c3e667ba2be2fb35c3fded6efbb70f916be4f296e3ea72f29be', NULL);
INSERT INTO memvec.chunks VALUES (57, 53, 0, 5, '\xc63a3b2f6d9a61cf7f82eee466b61c7f', '\x9957082ee9c4f14cc2f1d159aff88e60', '\x76fe1b3dd2e5af3ec87118bf475b023f00f3a2befa62b53e73362e3e34b2d5bd', NULL);
INSERT INTO memvec.chunks VALUES (62, 61, 0, 47, '\x6c3f623f03d98b8ab7719c5cb83c0477', '\xaa2e46f7480ba13a164fade76532776aba4f4a962b97663f05779220323d9b219957082ee9c4f14c11f8fb90fc78a77caa2e46f7480ba13a164fade76532776aba4f4a962b97663f05779220323d9b219957082ee9c4f14cc5cc94e55eb00236', '\x474ed2bc859dc33d32c5963d63ee893e323bab3e3405423f9934ecbe9cc8eabd', NULL);
INSERT INTO memvec.chunks VALUES (65, 64, 0, 5, '\x7b2ee57b3435b4f616a9631b76fa6336', '\xc39c06f2f201e629', '\x344155bf9df2d8bdb0138ebcc1b6f13d1a9ed43ebb0293bef542f6bd815dd9bd', NULL);
INSERT INTO memvec.chunks VALUES (68, 67, 0, 5, '\x26f9a4ad0ed847dee6354d83ffe9a81b', '\xb5c92d61e7ff564ec39c06f2f201e629', '\xadc84abf86d905bf340cf1bccece533cdb10443ed7fa4ebe425e0cbe1c042fbd', NULL);
INSERT INTO memvec.chunks VALUES (71, 70, 0, 6, '\xdf197fcbf5e3c66c069e71a8cb96ddf0', '\x1e46db7cf5abc406', '\xb58dfdbdeb1e5abe26d18f3e50c56e3e429bb43e1b4d31be05c03ebf9cfb9e3e', NULL);
INSERT INTO memvec.chunks VALUES (74, 73, 0, 6, '\xdf197fcbf5e3c66c069e71a8cb96ddf0', '\x', '\x', 71);
INSERT INTO memvec.chunks VALUES (77, 76, 0, 20, '\xe70b3ed083d1389450ff1014911a4551', '\x6ff673e144e4f13b6fa24275bf07a643d37c6f2bc5460324f38f8283a02ea13d6a8cb70f71640f0b', '\xda43143fb04ec4be2a51cdbec7f56fbe21812f3eabd4fcbef51f1d3e69f091bd', NULL);
INSERT INTO memvec.chunks VALUES (80, 79, 0, 18, '\xeaa066cb97ad8803a5e5ed04c6d37fb1', '\x518996d0c2450160a342e95f42f92d2bda0d4f063049dd1d6a8cb70f71640f0b', '\x9581b0be0726d33e9dca823e014340ba8931efbe38d20d3fbb68b0be242235bd', NULL);
INSERT INTO memvec.chunks VALUES (84, 83, 0, 5, '\x144040fe32d1c70278405861a44f350c', '\xfa7df64c5480b046', '\x6994953d914a9a3ce341d63c1b284cbd9cff323e01eefabe85c3d8be43523c3f', NULL);
INSERT INTO memvec.compatible VALUES ('0684d7664cbd31ffc11b', '3b4076c6c99beffa7ee6');
INSERT INTO memvec.contents VALUES (1, '\x7b226b6579223a227072696365222c2274616773223a5b22706c616e73225d2c226e616d65223a225072696365227d', '\x7072696365203330');
INSERT INTO memvec.contents VALUES (5, '\x7b226b6579223a227072696365222c2274616773223a5b22706c616e73225d2c226e616d65223a225072696365227d', '\x7072696365203335');
INSERT INTO memvec.contents VALUES (8, '\x7b226b6579223a227072696365222c2274616773223a5b22706c616e73225d2c226e616d65223a225072696365227d', '\x7072696365203430');
INSERT INTO memvec.contents VALUES (11, '\x7b226d65746164617461223a7b2263697479223a22c4b07a6d6972227d2c226c696e6b73223a5b227072696365225d7d', '\xc4b07a6d697220c59f75626573696e696e206b69726173c4b1204552525f343031322079c3bc7ac3bc6e64656e20676563696b74693b2072756e6e696e6720746f74616c7320696e20e69db1e4baac');
INSERT INTO memvec.contents VALUES (15, '\x7b226c61796572223a2273657373696f6e222c22746872656164223a2273222c22706f736974696f6e223a302c22737065616b6572223a224179c59f65227d', '\x61207475726e');
INSERT INTO memvec.contents VALUES (19, '\x7b7d', '\x77697468647261776e');
INSERT INTO memvec.contents VALUES (23, '\x7b7d', '\x63616e63656c6c6564');
INSERT INTO memvec.contents VALUES (28, '\x7b7d', '\x6465736b2031');
INSERT INTO memvec.contents VALUES (31, '\x7b7d', '\x6465736b2032');
INSERT INTO memvec.contents VALUES (34, '\x7b7d', '\x6465736b2033');
INSERT INTO memvec.contents VALUES (41, '\x7b226b6579223a2271756f7461227d', '\x71756f74612035');
INSERT INTO memvec.contents VALUES (45, '\x7b226b6579223a2271756f7461227d', '\x71756f74612039');
INSERT INTO memvec.contents VALUES (51, '\x7b226c61796572223a2273657373696f6e222c226d65746164617461223a7b22726f6c65223a2275736572227d2c22736f75726365223a226d656d7665633a73657373696f6e2f7475726e222c22746872656164223a22776f726b222c22706f736974696f6e223a302c22737065616b6572223a2275736572227d', '\x78796c6f70686f6e65');
INSERT INTO memvec.contents VALUES (52, '\x7b226c61796572223a2273657373696f6e222c226d65746164617461223a7b22726f6c65223a2275736572227d2c22736f75726365223a226d656d7665633a73657373696f6e2f7475726e222c22746872656164223a22776f726b222c22706f736974696f6e223a312c22737065616b6572223a2275736572227d', '\x74776f');
INSERT INTO memvec.contents VALUES (53, '\x7b226c61796572223a2273657373696f6e222c226d65746164617461223a7b22726f6c65223a2275736572227d2c22736f75726365223a226d656d7665633a73657373696f6e2f7475726e222c22746872656164223a22776f726b222c22706f736974696f6e223a322c22737065616b6572223a2275736572227d', '\x7468726565');
INSERT INTO memvec.contents VALUES (61, '\x7b226b6579223a2273756d6d6172792f7772697474656e222c226c61796572223a2273657373696f6e222c22736f75726365223a226d656d7665633a73657373696f6e2f73756d6d617279222c22746872656164223a22776f726b222c22706f736974696f6e223a332c227374617465223a7b227468726f756768223a5b22323032362d31322d33315431323a30303a30302b30303a3030222c315d7d7d', '\x323032362d31322d333120555345523a2058594c4f50484f4e450a323032362d31322d333120555345523a2054574f');
INSERT INTO memvec.contents VALUES (64, '\x7b226b6579223a227461736b2f32396536303166326632303639636333222c226c61796572223a2273657373696f6e222c22736f75726365223a226d656d7665633a73657373696f6e2f7461736b222c22746872656164223a22776f726b222c22706f736974696f6e223a342c227665726966696564223a66616c73652c227374617465223a7b22737461747573223a226472616674222c22757064617465645f6174223a22323032362d31322d33315431323a30303a30302b30303a3030222c2270696e6e6564223a747275657d7d', '\x4275696c64');
INSERT INTO memvec.contents VALUES (67, '\x7b226b6579223a227461736b2f32396536303166326632303639636333222c226c61796572223a2273657373696f6e222c22736f75726365223a226d656d7665633a73657373696f6e2f7461736b222c22746872656164223a22776f726b222c22706f736974696f6e223a342c226465736372697074696f6e223a2268616c66222c227665726966696564223a66616c73652c227374617465223a7b22737461747573223a22616374697665222c22757064617465645f6174223a22323032362d31322d33315431323a30303a30302b30303a3030222c2270696e6e6564223a747275657d7d', '\x4275696c64');
INSERT INTO memvec.contents VALUES (70, '\x7b226b6579223a227461736b2f33326431613833666430653732333339222c226c61796572223a2273657373696f6e222c22736f75726365223a226d656d7665633a73657373696f6e2f7461736b222c22746872656164223a22776f726b222c22706f736974696f6e223a352c227665726966696564223a66616c73652c227374617465223a7b22737461747573223a226472616674222c22757064617465645f6174223a22323032362d31322d33315431323a30303a30302b30303a3030222c2270696e6e6564223a747275657d7d', '\x44657369676e');
INSERT INTO memvec.contents VALUES (73, '\x7b226b6579223a227461736b2f33326431613833666430653732333339222c226c61796572223a2273657373696f6e222c22736f75726365223a226d656d7665633a73657373696f6e2f7461736b222c22746872656164223a22776f726b222c22706f736974696f6e223a352c22726561736f6e223a224265726b20617070726f766564206974222c227374617465223a7b22737461747573223a22646f6e65222c22757064617465645f6174223a22323032362d31322d33315431323a30303a30302b30303a3030227d7d', '\x44657369676e');
INSERT INTO memvec.contents VALUES (76, '\x7b226b6579223a22636f7272656374696f6e2f32656166303631363163613237353863222c226b696e64223a22666565646261636b222c226c61796572223a2273657373696f6e222c22736f75726365223a226d656d7665633a73657373696f6e2f636f7272656374696f6e222c22746872656164223a22776f726b222c22706f736974696f6e223a362c227374617465223a7b2270696e6e6564223a747275657d7d', '\x416d6f756e74732061726520696e206b757275c59f');
INSERT INTO memvec.contents VALUES (79, '\x7b226b6579223a226e6f74652f37633433346530323462386466656634222c226c61796572223a2273657373696f6e222c22736f75726365223a226d656d7665633a73657373696f6e2f6e6f7465222c22746872656164223a22776f726b222c22706f736974696f6e223a372c22707572706f7365223a2264656c6976657279222c227665726966696564223a66616c73652c227374617465223a7b2273636f7065223a2275736572222c226b6579223a22686f6d65222c2274656d706f72617279223a66616c73657d7d', '\x43656d2070726f6261626c79206d6f766564');
INSERT INTO memvec.contents VALUES (83, '\x7b226b6579223a227461736b2f633735656464303535373365373635222c226c61796572223a2273657373696f6e222c22736f75726365223a226d656d7665633a73657373696f6e2f7461736b222c22746872656164223a226272696566222c22706f736974696f6e223a302c227665726966696564223a66616c73652c227374617465223a7b22737461747573223a226472616674222c22757064617465645f6174223a22323032362d31322d33315431323a30303a30302b30303a3030222c2270696e6e6564223a747275657d7d', '\x4875727279');
INSERT INTO memvec.derivations VALUES ('9c3b1a96615b71f4b913', '18dc35372f76daf9ac1b');
INSERT INTO memvec.derivations VALUES ('9c3b1a96615b71f4b913', '0a6dd4f8e6c26590a197');
INSERT INTO memvec.grants VALUES ('6e5b883484856778869b63640c15ff574b9ea8e5', 2);
INSERT INTO memvec.grants VALUES ('61275f187ff4023fedf904aee731b2123e8c3998', 12);
INSERT INTO memvec.grants VALUES ('385e0845bd46ece4b151dab547d6846c2b1c4104', 12);
INSERT INTO memvec.grants VALUES ('a4e36fe86842b487a3f7594ea1dd0d9ea9ab97c3', 16);
INSERT INTO memvec.grants VALUES ('e121788f704d2b648d6e2a3786cd02728b431eab', 16);
INSERT INTO memvec.grants VALUES ('61275f187ff4023fedf904aee731b2123e8c3998', 20);
INSERT INTO memvec.grants VALUES ('bb772e20fe63bdc98553146d03ee0720fde6d75e', 42);
INSERT INTO memvec.grants VALUES ('2b0f7da430bdf35e184f96b2cadd7d4fa6921c5c', 42);
INSERT INTO memvec.grants VALUES ('2b0f7da430bdf35e184f96b2cadd7d4fa6921c5c', 47);
INSERT INTO memvec.grants VALUES ('1e5648d0cc2497d6a3a32a6e3e2daf06ff39ab27', 47);
INSERT INTO memvec.grants VALUES ('423c156fc8eb8f8d37aeb5d0b5dde3d92e3d2177', 54);
INSERT INTO memvec.grants VALUES ('e121788f704d2b648d6e2a3786cd02728b431eab', 54);
INSERT INTO memvec.grants VALUES ('dc235b1bd75e02ad143b91d272e443f7b7eb6918', 82);
INSERT INTO memvec.grants VALUES ('e121788f704d2b648d6e2a3786cd02728b431eab', 82);
INSERT INTO memvec.mentions VALUES (1, false, 2796746154);
INSERT INTO memvec.mentions VALUES (5, false, 2796746154);
INSERT INTO memvec.mentions VALUES (8, false, 2796746154);
INSERT INTO memvec.mentions VALUES (11, true, 2796746154);
INSERT INTO memvec.mentions VALUES (51, false, 1143221036);
INSERT INTO memvec.mentions VALUES (52, false, 1143221036);
INSERT INTO memvec.mentions VALUES (53, false, 1143221036);
INSERT INTO memvec.mentions VALUES (61, false, 1681760597);
INSERT INTO memvec.mentions VALUES (64, false, 924972718);
INSERT INTO memvec.mentions VALUES (67, false, 924972718);
INSERT INTO memvec.mentions VALUES (70, false, 924972718);
INSERT INTO memvec.mentions VALUES (73, false, 924972718);
INSERT INTO memvec.mentions VALUES (76, false, 1365262094);
INSERT INTO memvec.mentions VALUES (79, false, 2123952966);
INSERT INTO memvec.mentions VALUES (83, false, 924972718);
INSERT INTO memvec.migrations VALUES (1, 'create tables');
INSERT INTO memvec.migrations VALUES (2, 'successors, session deadlines and shared passages');
INSERT INTO memvec.partitions VALUES (54, 'e1110e2743b2266048230c8e17d27837b19140b7', 'acme', '["acme", "user:ayse", ["user:ayse"], "2b034d16a44252a145640dd0194266c0ea1ed3ce"]', 12, 0, NULL, 1798718400000000, 1801310400000000, '');
INSERT INTO memvec.partitions VALUES (2, '393630749f7aab407e048f4988e8b19f6fa3fe6c', 'acme', '["acme", "team:billing", ["team:billing"], ""]', 5, 0, NULL, NULL, 4611686018427387904, '');
INSERT INTO memvec.partitions VALUES (12, 'd808d299c18ef1d0dbe20dce8dfb1e91886a5495', 'acme', '["acme", "user:ayse", ["user:ayse", "user:berk"], ""]', 1, 0, NULL, NULL, 4611686018427387904, '');
INSERT INTO memvec.partitions VALUES (16, '77d831e1926c6e1511bdd40e3e6dbfdc7acbaa00', 'acme', '["acme", "user:ayse", ["user:ayse"], "5eda49691b39a5363fccba2e4c24929b2d7b47b7"]', 1, 0, NULL, 1798718400000000, 1801310400000000, '');
INSERT INTO memvec.partitions VALUES (82, '0627bd084810ab89270d779716e59fa57762fdf0', 'acme', '["acme", "user:ayse", ["user:ayse"], "1ea6a283c267771f9c06eadf52414b780a3e764a"]', 1, 0, 172800000000, 1798718400000000, 1798891200000000, '');
INSERT INTO memvec.partitions VALUES (20, '9c9ef03d270c7bfdc4cf324e9748e547ef3dae4f', 'acme', '["acme", "user:ayse", ["user:ayse"], ""]', 13, 1, NULL, NULL, 4611686018427387904, '');
INSERT INTO memvec.partitions VALUES (47, 'b867963aa12d8ba70662928b325e5687dab4522b', 'acme', '["acme", "team:billing", ["member:[\"team:billing\", \"ayse\"]", "team:sales"], ""]', 1, 0, NULL, NULL, 4611686018427387904, '');
INSERT INTO memvec.partitions VALUES (42, '27b616de3b587671836c98c0e4fd96a1bc665310', 'acme', '["acme", "team:billing", ["member:[\"team:billing\", \"berk\"]", "team:sales"], ""]', 3, 0, NULL, NULL, 4611686018427387904, '');
INSERT INTO memvec.settings VALUES ('cursor_secret', 'b4a52c77056c813d771efd22f1892dfc80a38d754b5f3e2b7486e5dcb71492e7');
INSERT INTO memvec.settings VALUES ('store_id', '9634bc8b4b94949a');
INSERT INTO memvec.settings VALUES ('model', '{"name":"test/words","dimension":8,"custom":true}');
INSERT INTO memvec.tokens VALUES ('4988e427a92f', 'c92d25a0ee4d2838461f869327f481506565cfc8', 'acme', 'ayse', '[]', false, 'write', 'laptop', 1798718400000000, 4611686018427387904, '[]');
INSERT INTO memvec.versions VALUES (1, '1e6f8d68ea66a313b14a', 2, 2, 1, 'team:billing', NULL, 'ayse', 'ayse', 1767225600000000, 1780272000000000, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'persistent', NULL, 3265265461, 718291512, NULL, NULL, true, true, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (5, '1e6f8d68ea66a313b14a', 2, 2, 3, 'team:billing', NULL, 'ayse', 'ayse', 1780272000000000, 1830297600000000, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'persistent', NULL, 193386797, 718291512, NULL, NULL, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (8, '1e6f8d68ea66a313b14a', 2, 2, 5, 'team:billing', NULL, 'ayse', 'ayse', 1830297600000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'persistent', NULL, 2525058015, 718291512, NULL, NULL, false, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (11, 'f8fdb2f94e7e7a37c888', 12, 12, 1, 'user', '["user:berk"]', 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'persistent', NULL, 4266219030, NULL, NULL, NULL, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (15, 'ddc5e729f4977f2ddfb5', 16, 16, 1, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 1893456000000000, 1798718400000000, false, NULL, NULL, 'session', 0, 3512792428, NULL, NULL, 2818268937, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (19, 'd3663097c82c0d1ce556', 20, 20, 1, 'user', NULL, 'ayse', 'ayse', 1767225600000000, 1798718400000000, 4611686018427387904, 1798632000000000, true, NULL, NULL, 'persistent', NULL, 1299261249, NULL, NULL, NULL, true, true, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (23, 'd3663097c82c0d1ce556', 20, 20, 3, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 1798718400000000, 4611686018427387904, 1798632000000000, true, NULL, NULL, 'persistent', NULL, 1593280499, NULL, NULL, NULL, true, true, NULL, 1861920000000000, false);
INSERT INTO memvec.versions VALUES (26, 'd3663097c82c0d1ce556', 20, 20, 6, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, true, 'withdrawn', NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (31, '3b4076c6c99beffa7ee6', 20, 20, 8, 'user', NULL, 'ayse', 'ayse', 1769904000000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'persistent', NULL, 1779810533, NULL, NULL, NULL, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (34, '0684d7664cbd31ffc11b', 20, 20, 9, 'user', NULL, 'ayse', 'ayse', 1772323200000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'persistent', NULL, 3919911162, NULL, NULL, NULL, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (28, 'daa220ec2ae9b7fdb252', 20, 20, 7, 'user', NULL, 'ayse', 'ayse', 1767225600000000, 1769904000000000, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'persistent', NULL, 1393020354, NULL, NULL, NULL, true, true, '3b4076c6c99beffa7ee6', NULL, false);
INSERT INTO memvec.versions VALUES (37, 'daa220ec2ae9b7fdb252', 20, 20, 11, 'user', NULL, 'ayse', 'ayse', 1769904000000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, 'superseded', NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, false, '3b4076c6c99beffa7ee6', NULL, false);
INSERT INTO memvec.versions VALUES (41, 'afed17b6a0c09c220271', 42, 42, 1, 'team:billing', '["team:sales"]', 'berk', 'berk', 1767225600000000, 1769904000000000, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'persistent', NULL, 1379483923, 1362722464, NULL, NULL, true, true, 'd00db18260673a689d3f', NULL, false);
INSERT INTO memvec.versions VALUES (45, 'd00db18260673a689d3f', 47, 47, 1, 'team:billing', '["team:sales"]', 'ayse', 'ayse', 1769904000000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'persistent', NULL, 1714465072, 1362722464, NULL, NULL, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (46, 'afed17b6a0c09c220271', 42, 42, 3, 'team:billing', '["team:sales"]', 'berk', 'ayse', 1769904000000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, 'superseded', NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, false, 'd00db18260673a689d3f', NULL, false);
INSERT INTO memvec.versions VALUES (51, '18dc35372f76daf9ac1b', 54, 54, 1, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'session', 0, 3733499404, NULL, 3920049796, 4275999707, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (52, '0a6dd4f8e6c26590a197', 54, 54, 2, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'session', 1, 80050600, NULL, 3920049796, 4275999707, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (53, '51871af17af009953f5f', 54, 54, 3, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'session', 2, 2981400781, NULL, 3920049796, 4275999707, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (61, '9c3b1a96615b71f4b913', 54, 54, 4, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'session', 3, 441593229, 4001833108, 1219030655, 4275999707, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (64, '7c9b3cdbec237fd80c90', 54, 54, 5, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 1798718400000000, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'session', 4, 2506739473, 3023320975, 4017286784, 4275999707, true, true, NULL, NULL, true);
INSERT INTO memvec.versions VALUES (67, '7c9b3cdbec237fd80c90', 54, 54, 7, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'session', 4, 2506739473, 3023320975, 4017286784, 4275999707, true, false, NULL, NULL, true);
INSERT INTO memvec.versions VALUES (70, '52bf5d895b1e4101c9b3', 54, 54, 8, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 1798718400000000, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'session', 5, 4117626481, 4134761503, 4017286784, 4275999707, true, true, NULL, NULL, true);
INSERT INTO memvec.versions VALUES (73, '52bf5d895b1e4101c9b3', 54, 54, 10, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'session', 5, 4117626481, 4134761503, 4017286784, 4275999707, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (76, '232b0deb90fd342927b2', 54, 54, 11, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, 'feedback', 'session', 6, 4232504621, 1688259749, 4131446854, 4275999707, true, false, NULL, NULL, true);
INSERT INTO memvec.versions VALUES (79, '43edbeaab7df3b6c185d', 54, 54, 12, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 1799582400000000, 1798718400000000, false, NULL, NULL, 'session', 7, 44956990, 3492499922, 4138016014, 4275999707, true, false, NULL, NULL, false);
INSERT INTO memvec.versions VALUES (83, '0625cf888c37dc0f84c4', 82, 82, 1, 'user', NULL, 'ayse', 'ayse', 1798718400000000, 4611686018427387904, 4611686018427387904, 1798718400000000, false, NULL, NULL, 'session', 0, 1467812096, 3778637789, 4017286784, 3205433486, true, false, NULL, NULL, true);
SELECT pg_catalog.setval('memvec.ids', 89, true);
ALTER TABLE ONLY memvec.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY memvec.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (partition_id, counter);
ALTER TABLE ONLY memvec.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY memvec.compatible
    ADD CONSTRAINT compatible_pkey PRIMARY KEY (first_id, second_id);
ALTER TABLE ONLY memvec.contents
    ADD CONSTRAINT contents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY memvec.derivations
    ADD CONSTRAINT derivations_pkey PRIMARY KEY (memory_id, source_id);
ALTER TABLE ONLY memvec.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (reader_key, partition_id);
ALTER TABLE ONLY memvec.mentions
    ADD CONSTRAINT mentions_pkey PRIMARY KEY (version_id, outgoing, hint);
ALTER TABLE ONLY memvec.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (number);
ALTER TABLE ONLY memvec.partitions
    ADD CONSTRAINT partitions_digest_key UNIQUE (digest);
ALTER TABLE ONLY memvec.partitions
    ADD CONSTRAINT partitions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY memvec.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY memvec.tokens
    ADD CONSTRAINT tokens_digest_key UNIQUE (digest);
ALTER TABLE ONLY memvec.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY memvec.versions
    ADD CONSTRAINT versions_pkey PRIMARY KEY (id);
CREATE INDEX audit_by_partition ON memvec.audit USING btree (partition_id, id);
CREATE INDEX bookmarks_by_name ON memvec.bookmarks USING hash (name);
CREATE INDEX bookmarks_by_owner ON memvec.bookmarks USING btree (owner);
CREATE INDEX chunks_by_sharing ON memvec.chunks USING btree (shared_id) WHERE (shared_id IS NOT NULL);
CREATE INDEX ix_audit_memory_id ON memvec.audit USING btree (memory_id);
CREATE INDEX ix_chunks_version_id ON memvec.chunks USING btree (version_id);
CREATE INDEX ix_compatible_second_id ON memvec.compatible USING btree (second_id);
CREATE INDEX ix_derivations_source_id ON memvec.derivations USING btree (source_id);
CREATE INDEX ix_grants_partition_id ON memvec.grants USING btree (partition_id);
CREATE INDEX ix_mentions_hint ON memvec.mentions USING btree (hint);
CREATE INDEX partitions_by_expiry ON memvec.partitions USING btree (expires_at) WHERE (expires_at < '4611686018427387904'::bigint);
CREATE INDEX partitions_by_org ON memvec.partitions USING hash (org);
CREATE INDEX versions_by_expiry ON memvec.versions USING btree (expires_at) WHERE (expires_at < '4611686018427387904'::bigint);
CREATE INDEX versions_by_key ON memvec.versions USING btree (partition_id, key_hint, at, id) WHERE (key_hint IS NOT NULL);
CREATE INDEX versions_by_layer ON memvec.versions USING btree (partition_id, layer, at, id);
CREATE INDEX versions_by_live_key ON memvec.versions USING btree (partition_id, key_hint, ended) WHERE (key_hint IS NOT NULL);
CREATE INDEX versions_by_memory ON memvec.versions USING btree (memory_id, until, at, id);
CREATE INDEX versions_by_source ON memvec.versions USING btree (partition_id, source_hint, at, id) WHERE (source_hint IS NOT NULL);
CREATE INDEX versions_by_successor ON memvec.versions USING btree (replaced_by) WHERE (replaced_by IS NOT NULL);
CREATE INDEX versions_by_text ON memvec.versions USING btree (partition_id, text_hint);
CREATE INDEX versions_by_thread ON memvec.versions USING btree (partition_id, thread_hint, "position") WHERE (thread_hint IS NOT NULL);
CREATE INDEX versions_by_time ON memvec.versions USING btree (partition_id, at, id);
