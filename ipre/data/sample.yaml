# The demo's sample. Every pattern is model-written and every person is invented.
# In a pattern, B is to A what `relation` says; C is a bystander. Words are spaced as in the official files.
surnames: 赵 钱 周 吴 郑 冯 陈 沈 韩 杨 朱 秦 许 何 吕 施 曹 严 陶 姜 谢 邹 苏 潘 范 彭 鲁 韦 方 袁 柳 唐 薛 雷 贺 倪
male: 景川 立诚 怀远 启明 仲恺 柏舟 云樵 振岳 嘉树 德润 望山 承宇 海峰 世安 松年 峥 磊 峻 伟 鹏 国栋 文渊 维桢 浩然
female: 若兰 静姝 晓棠 雨薇 婉清 秋荷 月华 玉蓉 佩瑶 雪晴 芷萱 素云 丽君 慧敏 梦琪 婷 岚 颖 芳 琳 淑仪 碧霞 采芹 秀莲
ties:
  - {a: female, b: male, relation: 现夫, reverse: 现妻, patterns: [
      A 的 丈夫 B 在 码头 开 了 一家 书店 。, 那年 秋天 ， A 嫁给 了 同乡 B 。, B 与 妻子 A 一同 回到 故乡 。,
      B 在 三十 岁 时 迎娶 A ， C 到场 祝贺 。, A 和 B 结婚 已经 二十 年 。, B 的 夫人 A 是 一位 眼科 医生 。,
      A 与 老公 B 经营 着 一间 茶馆 。, 婚礼 上 ， 新郎 B 为 新娘 A 戴上 戒指 。, B 、 A 夫妇 捐 出 了 全部 藏书 。,
      据 C 回忆 ， A 是 B 的 太太 。]}
  - {a: male, b: male, relation: 生父, reverse: 儿子, patterns: [
      A 的 父亲 B 曾 在 县城 教书 。, A ， 字 明之 ， B 之子 。, B 把 药铺 交给 了 儿子 A 。,
      B 的 长子 A 后来 成 了 工程师 。, A 自幼 随 父亲 B 四处 奔波 。, B 是 A 的 爸爸 ， 也 是 C 的 邻居 。,
      A 是 B 的 小儿子 ， 生于 杭州 。, A 早年 经商 ， 其父 B 是 当地 的 木匠 。, B 晚年 由 次子 A 照料 。]}
  - {a: female, b: female, relation: 生母, reverse: 女儿, patterns: [
      A 的 母亲 B 擅长 刺绣 。, B 带 着 女儿 A 搬 到 了 南方 。, A 是 B 的 独生女 。,
      那年 冬天 ， B 生下 女儿 A 。, A 每周 都 给 妈妈 B 写信 。, B 之女 A 考入 了 音乐 学院 。,
      C 说 ， B 是 A 的 生母 。, A 在 书中 怀念 母亲 B 。]}
  - {a: male, b: male, relation: 哥哥, reverse: 弟弟, patterns: [
      A 的 哥哥 B 比 他 大 三 岁 。, B 供 弟弟 A 读完 了 大学 。, A 跟着 兄长 B 去 北方 谋生 。,
      B 之弟 A 同样 精于 书法 。, A 是 B 的 胞弟 ， 与 C 同岁 。, B 是 A 的 大哥 。, B 和 弟弟 A 合办 了 一所 小学 。]}
  - {a: any, b: any, relation: 老师, reverse: 学生, patterns: [
      A 十六 岁 拜 B 为师 。, A 师从 B 学习 山水画 。, B 的 学生 A 整理 了 这部 讲义 。,
      B 晚年 收 A 为 徒弟 。, A 常 说 恩师 B 改变 了 自己 的 一生 。, A 是 B 的 关门 弟子 ， 曾 与 C 同台 。,
      A 的 导师 B 专攻 植物学 。, B 是 A 的 启蒙 老师 。]}
  - {a: any, b: any, relation: 朋友, reverse: 朋友, patterns: [
      A 和 B 是 多年 的 好友 。, A 托 朋友 B 捎 来 一封 信 。, A 与 B 一见如故 ， 成为 知己 。,
      A 的 老友 B 为 画册 作 了 序 。, A 同 B 的 友谊 始于 一次 远行 。, C 知道 A 和 B 是 最好 的 朋友 。]}
unrelated: [
  A 、 B 和 C 出席 了 开幕式 。, 本届 比赛 中 ， A 名列 第二 ， B 名列 第五 。, 该剧 由 A 执导 ， B 担任 摄影 。,
  A 发言 之后 ， B 宣布 散会 。, 名单 上 还有 A 、 C 与 B 。, A 在 文章 里 引用 了 B 的 数据 。,
  A 接替 B 出任 馆长 。, A 到达 车站 时 ， B 正在 看 报 。, 记者 分别 采访 了 A 和 B 。,
  A 采访 了 C 的 父亲 ， B 负责 记录 。, A 与 B 都 参加 了 C 的 婚礼 。, A 和 B 同年 获奖 。]
story: |
  陈怀远的父亲陈松年曾在镇上开药铺。陈怀远十八岁拜周启明为师，学了六年木刻。
  后来，陈怀远与妻子林若兰搬到了苏州。林若兰的母亲王素云常来看望他们。
  陈怀远和张立诚是多年的好友。去年春天，张立诚、周启明出席了画展。
