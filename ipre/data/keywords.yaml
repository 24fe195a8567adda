# Keywords for IPRE's relations, in the nine groups of the winning system. Model-written from the training text.
# A relation passes to a sentence that holds one of its group's keywords outside the two names.
# A keyword matches inside longer words: 婚 covers 结婚 and 婚礼.
# To change the rules, copy this file and pass --keywords FILE.
groups:
  current spouse:
    relations:
      - 人物关系/亲属关系/配偶/丈夫/现夫
      - 人物关系/亲属关系/配偶/妻子/现妻
    keywords: [妻, 夫, 婚, 嫁, 娶, 老公, 老婆, 太太, 配偶, 原配, 元配, 爱人, 伉俪, 伴侣, 新郎, 新娘,
               连理, 成亲, 结为, 两口, 媳妇, 相公, 娘子, 妃, 皇后, 王后, 妾, 姨太, 驸马, 遗孀, 继室,
               正室, 育有, 生下, 产下, 生有, 所生, 之子, 之女, 儿子, 女儿, 父, 母, 恩爱, 爱情, 恋, 相爱,
               怀孕]
  ex-spouse:
    relations:
      - 人物关系/亲属关系/配偶/丈夫/前夫
      - 人物关系/亲属关系/配偶/妻子/前妻
    keywords: [前任, 婚, 离异, 仳离, 分手, 分居, 休, 妻, 夫, 嫁, 娶]
  grandparents:
    relations:
      - 人物关系/亲属关系/血亲/自然血亲/祖父母/爷爷
      - 人物关系/亲属关系/血亲/自然血亲/祖父母/奶奶
      - 人物关系/亲属关系/血亲/自然血亲/孙子女/孙子
      - 人物关系/亲属关系/血亲/自然血亲/孙子女/孙女
    keywords: [祖, 孙, 爷, 奶, 外公, 外婆, 姥, 三代, 后代, 后人, 之后]
  parents and children:
    relations:
      - 人物关系/亲属关系/血亲/自然血亲/父母/生父
      - 人物关系/亲属关系/血亲/自然血亲/父母/生母
      - 人物关系/亲属关系/血亲/自然血亲/子女/儿子
      - 人物关系/亲属关系/血亲/自然血亲/子女/女儿
    keywords: [父, 母, 子, 女, 儿, 爸, 妈, 爹, 娘, 生, 育, 产, 诞, 千金, 嗣, 继位, 即位, 之后,
               后代, 后人, 长男, 次男]
  siblings:
    relations:
      - 人物关系/亲属关系/血亲/自然血亲/兄弟姐妹/哥哥
      - 人物关系/亲属关系/血亲/自然血亲/兄弟姐妹/弟弟
      - 人物关系/亲属关系/血亲/自然血亲/兄弟姐妹/姐姐
      - 人物关系/亲属关系/血亲/自然血亲/兄弟姐妹/妹妹
    keywords: [兄, 弟, 姐, 妹, 哥, 姊, 胞, 孪生, 同父, 同母, 手足, 排行, 长子, 次子, 三子, 幼子, 长女,
               次女, 儿子, 女儿, 子女]
  uncles:
    relations:
      - 人物关系/亲属关系/血亲/自然血亲/叔伯姑舅姨/叔伯
      - 人物关系/亲属关系/血亲/自然血亲/叔伯姑舅姨/舅舅
    keywords: [叔, 伯, 舅, 侄, 甥, 从子]
  friends:
    relations:
      - 人物关系/社交关系/友谊关系/朋友
    keywords: [友, 知己, 知交, 闺蜜, 死党, 至交, 世交, 深交, 结交, 交好, 交情, 莫逆, 忘年, 结拜, 结义,
               兄弟, 哥们, 姐妹, 伙伴, 搭档, 同学, 发小, 结识, 相识, 一起, 联手]
  love:
    relations:
      - 人物关系/社交关系/感情关系/喜欢
      - 人物关系/社交关系/感情关系/恋人
    keywords: [爱, 恋, 情, 喜欢, 男友, 女友, 男朋友, 女朋友, 交往, 拍拖, 分手, 追求, 表白, 告白, 心上人,
               意中人, 心仪, 倾心, 动心, 倾慕, 好感, 相思, 青梅竹马, 红颜, 绯闻, 约会, 牵手, 在一起, 一对,
               吻]
  teachers and students:
    relations:
      - 人物关系/师生关系/老师
      - 人物关系/师生关系/学生
    keywords: [师, 徒, 弟子, 学, 拜, 门, 教, 传, 授, 收, 受业, 指导, 指点, 启蒙, 培养, 随, 习, 高足]
